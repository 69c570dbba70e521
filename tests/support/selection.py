"""A pytest plugin that runs tests on the chosen drivers, and lists the tests that a driver cannot run.

A test with the parameter `each_driver` runs once on each of DEFAULT_DRIVERS, unless it is marked `slow`.
Any other test runs on PoCL.
`--driver` puts one driver in the place of both.
"""

import argparse

import pytest

from support.drivers import DEFAULT_DRIVERS, DRIVER_NAMES, has_feature

LEFT_OUT = pytest.StashKey[dict]()


class ChooseDriver(argparse.Action):
    def __call__(self, parser, options, driver, option_string=None):
        options.driver, options.drivers = driver, [driver]


def pytest_addoption(parser):
    names = ", ".join(DRIVER_NAMES)
    parser.addoption(
        "--driver", default="pocl", action=ChooseDriver, help=f"{names}, or an ICD library's path"
    )


def pytest_configure(config):
    config.stash[LEFT_OUT] = {}
    config.addinivalue_line("markers", "needs_pocl: only for PoCL 3.1, since other drivers differ")
    config.addinivalue_line("markers", "slow: without --driver, only on the first of the default drivers")
    config.addinivalue_line("markers", "drivers(NAME...): only for these drivers")
    config.addinivalue_line(
        "markers", "needs(FEATURE...): only for devices with these features or extensions"
    )


def pytest_generate_tests(metafunc):
    if "each_driver" in metafunc.fixturenames:
        drivers = getattr(metafunc.config.option, "drivers", DEFAULT_DRIVERS)
        is_slow = metafunc.definition.get_closest_marker("slow")
        metafunc.parametrize("each_driver", drivers[:1] if is_slow else drivers)


def why_left_out(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    driver = parameters.get("each_driver", item.config.getoption("--driver"))
    if item.get_closest_marker("needs_pocl") and driver != "pocl":
        return "only for pocl"
    for mark in item.iter_markers("drivers"):
        if unknown := set(mark.args) - set(DRIVER_NAMES):
            raise pytest.UsageError(f"{item.nodeid} names unknown drivers: {', '.join(unknown)}")
        if driver not in mark.args:
            return f"only for {' and '.join(mark.args)}"
    needs = [feature for mark in item.iter_markers("needs") for feature in mark.args]
    try:
        lacking = [feature for feature in needs if not has_feature(driver, feature)]
    except AssertionError as error:
        raise pytest.UsageError(f"{item.nodeid}: {error}") from None
    return f"{driver} lacks {' and '.join(lacking)}" if lacking else None


# Last, so that only the tests that `-k` chose are listed.
@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    left_out = {item: reason for item in items if (reason := why_left_out(item))}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    config.stash[LEFT_OUT] |= {item.nodeid: reason for item, reason in left_out.items()}
    if hasattr(config, "workeroutput"):
        config.workeroutput["left_out"] = config.stash[LEFT_OUT]


# Under pytest-xdist only the workers collect tests.
@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    node.config.stash[LEFT_OUT] |= getattr(node, "workeroutput", {}).get("left_out", {})


def pytest_terminal_summary(terminalreporter, config):
    if left_out := config.stash[LEFT_OUT]:
        terminalreporter.section(f"{len(left_out)} left out for their driver")
        for test, reason in left_out.items():
            terminalreporter.line(f"{test}: {reason}")
