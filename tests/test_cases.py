"""Each program in tests/cases gives exactly the kind that it expects, on its marked lines, or nothing.

A case says `// expect: KIND` or `// expect: none`, and marks each faulty line with `<-- here`. It may add
`// options: ...` for `clgdb run`, and any number of `// message: TEXT`, which the terminal must show.

A case runs on every driver. `// driver: NAME...` leaves it to those drivers, and `// needs: FEATURE...` to
devices with those extensions or features (see `support.drivers`). Either may end in `(WHY)`.
A correct case must print under clgdb what it prints bare.
"""

import re
import shlex

import pytest

from support.programs import CASES, marked_lines


def directives(case, name):
    return re.findall(rf"^// {name}: *(.*?) *$", case.read_text(), re.MULTILINE)


def names(directive):
    return directive.partition("(")[0].split()


def parameter(case):
    marks = [
        *(pytest.mark.drivers(*names(line)) for line in directives(case, "driver")),
        *(pytest.mark.needs(*names(line)) for line in directives(case, "needs")),
    ]
    return pytest.param(case, id=str(case.relative_to(CASES).with_suffix("")), marks=marks)


@pytest.mark.parametrize("case", [*map(parameter, sorted([*CASES.rglob("*.c"), *CASES.rglob("*.cpp")]))])
def test_case(case, each_driver, build, clgdb):
    [kind] = directives(case, "expect")
    options = shlex.split(" ".join(directives(case, "options")))
    result = clgdb.run(build(case), options=options, driver=each_driver)

    places = [(fault["kind"], fault.get("location", {})) for fault in result.faults]
    found = {(kind, place.get("file"), place.get("line")) for kind, place in places}
    if kind == "none":
        assert (found, result.status) == (set(), 0), result.stdout + result.stderr
        bare = clgdb.bare(build(case), driver=each_driver)
        assert (result.stdout, result.status) == (bare.stdout, bare.status), bare.stderr
    else:
        assert marked_lines(case), "the case has no marked line"
        assert found == {(kind, str(case), line) for line in marked_lines(case)}, result.stderr
        if any(fault["severity"] == "error" for fault in result.faults):
            assert result.status != 0
    for message in directives(case, "message"):
        assert message in result.stderr
