"""Each program in tests/cases gives exactly the kind that it expects, on its marked lines, or nothing.

A case says `// expect: KIND` or `// expect: none`, and marks each faulty line with `<-- here`. It may add
`// options: ...` for `clgdb run`, and any number of `// message: TEXT`, which the terminal must show.

A case runs on every driver. `// driver: NAME...` leaves it to those drivers, and `// needs: FEATURE...` to
devices with those extensions or features (see `support.drivers`). Either may end in `(WHY)`.
A correct case must print under clgdb what it prints bare. In ENGINE_FOLDERS it gets the engine's results.
A case about kernels runs again with `--on device`, unless it is in `same/`. suites/on_device.py runs all so.
There no launch may run on the engine, unless the case gives clgdb's reason in `// left to the engine: TEXT`.
"""

import pytest

from support.cases import (
    ENGINE_FOLDERS,
    all_cases,
    directives,
    expected_places,
    is_about_kernels,
    names,
    options_of,
    places,
)
from support.programs import CASES

# The engine's budget is counted by the clock, so it must be one that a busy machine cannot use up.
ON_DEVICE = ["--on", "device", "--engine-budget", "1000"]


def parameter(case):
    marks = [
        *(pytest.mark.drivers(*names(line)) for line in directives(case, "driver")),
        *(pytest.mark.needs(*names(line)) for line in directives(case, "needs")),
    ]
    return pytest.param(case, id=str(case.relative_to(CASES).with_suffix("")), marks=marks)


def check(case, driver, build, clgdb, options=()):
    result = clgdb.run(build(case), options=[*options, *options_of(case)], driver=driver)
    assert places(result) == expected_places(case), result.stdout + result.stderr
    if not result.faults:
        bare = clgdb.bare(build(case), driver=driver)
        assert (result.stdout, result.status, bare.status) == (bare.stdout, 0, 0), result.stderr + bare.stderr
    elif any(fault["severity"] == "error" for fault in result.faults):
        assert result.status != 0
    return result


@pytest.mark.parametrize("case", [*map(parameter, all_cases())])
def test_case(case, each_driver, build, clgdb):
    result = check(
        case, each_driver, build, clgdb, ["--engine"] if case.parent.name in ENGINE_FOLDERS else []
    )
    for message in directives(case, "message"):
        assert message in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("case", [*map(parameter, filter(is_about_kernels, all_cases()))])
def test_case_on_the_device(case, each_driver, build, clgdb):
    result = check(case, each_driver, build, clgdb, ON_DEVICE)
    reasons = directives(case, "left to the engine")
    assert (result.engine_launches > 0) == bool(reasons), result.stderr
    assert all(reason in result.stderr for reason in reasons), result.stderr
