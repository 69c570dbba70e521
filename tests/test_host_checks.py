"""api-error, build-error, invalid-handle, use-after-release, arg-mismatch and leak, beyond single cases."""

import json
import re

import pytest

from support.programs import PROGRAMS

FAULTS = sorted((PROGRAMS / "faults").glob("*.c"))


@pytest.mark.parametrize("source", FAULTS, ids=lambda source: source.stem)
def test_each_faulty_line_has_its_finding_and_no_other_line_has_one(source, build, clgdb):
    result = clgdb.run(build(source), options=["--check", "host,no-leak"])

    lines = enumerate(source.read_text().splitlines(), 1)
    marks = {number: mark.groups() for number, line in lines if (mark := re.search(r"\S // ([a-z-]+): (.*)", line))}
    found = {}
    for finding in result.findings:
        assert finding["location"]["file"] == str(source), finding
        kind = "note" if finding["severity"] == "note" else finding["kind"]
        line, text = finding["location"]["line"], json.dumps(finding)
        expected = marks.get(line, ("", "nothing"))[1]
        assert line not in found, finding
        found[line] = (kind, expected if expected in text else finding["message"])
    assert result.stdout.endswith("done\n"), result.stderr[-2000:]
    assert found == marks
