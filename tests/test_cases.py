"""Each program in tests/cases gives exactly the kind that it expects, on its marked lines, or nothing.

A case says `// expect: KIND` or `// expect: none`, and marks each faulty line with `<-- here`. It may add
`// options: ...` for `clgdb run`, and any number of `// message: TEXT`, which the terminal must show.
`// needs PoCL: WHY` leaves it out on other drivers.
"""

import re
import shlex

import pytest

from support.programs import CASES, marked_lines


def directives(case, name):
    return re.findall(rf"^// {name}: *(.*?) *$", case.read_text(), re.MULTILINE)


def parameter(case):
    return pytest.param(
        case, id=case.stem, marks=[pytest.mark.needs_pocl for _ in directives(case, "needs PoCL")]
    )


@pytest.mark.parametrize("case", [*map(parameter, sorted([*CASES.rglob("*.c"), *CASES.rglob("*.cpp")]))])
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
