"""Each program in tests/cases gives exactly the kind that it expects, on its marked lines, or nothing.

A case says `// expect: KIND` or `// expect: none`, and marks each faulty line with `<-- here`. It may add
`// options: ...` for `clgdb run`, and any number of `// message: TEXT`, which the terminal must show.
"""

import re
import shlex

import pytest

from support.programs import CASES, marked_lines


def directives(case, name):
    return re.findall(rf"^// {name}: *(.*?) *$", case.read_text(), re.MULTILINE)


@pytest.mark.parametrize("case", sorted([*CASES.rglob("*.c"), *CASES.rglob("*.cpp")]), ids=lambda c: c.stem)
def test_case(case, build, clgdb):
    [kind] = directives(case, "expect")
    result = clgdb.run(build(case), options=shlex.split(" ".join(directives(case, "options"))))

    places = [(fault["kind"], fault.get("location", {})) for fault in result.faults]
    found = {(kind, place.get("file"), place.get("line")) for kind, place in places}
    if kind == "none":
        assert (found, result.status) == (set(), 0), result.stdout + result.stderr
    else:
        assert marked_lines(case), "the case has no marked line"
        assert found == {(kind, str(case), line) for line in marked_lines(case)}, result.stderr
        if any(fault["severity"] == "error" for fault in result.faults):
            assert result.status != 0
    for message in directives(case, "message"):
        assert message in result.stderr
