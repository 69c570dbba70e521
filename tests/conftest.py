"""The fixtures that all end-to-end tests share."""

import os
from pathlib import Path

import pytest

from support.debuggers import DEBUGGERS
from support.drivers import only_driver
from support.programs import ROOT, Builder
from support.running import Clgdb

pytest_plugins = ["support.selection"]


def pytest_addoption(parser):
    parser.addoption("--profile", choices=["debug", "release"], default="release", help="the build to test")


@pytest.fixture(scope="session")
def binaries(request):
    """The folder that holds the build under test."""
    profile = request.config.getoption("--profile")
    folder = ROOT / Path(os.environ.get("CARGO_TARGET_DIR", "target")) / profile
    assert (folder / "clgdb").exists(), f"{folder} has no clgdb; build it with cargo first"
    return folder


@pytest.fixture(scope="session")
def session_folder(tmp_path_factory):
    """A folder that all workers share."""
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder


@pytest.fixture(scope="session", autouse=True)
def clean_environment(request, session_folder, tmp_path_factory):
    """Keeps the user's settings, caches and other drivers out of the tests. Only `CLGDB_CLANG` stays."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - {"CLGDB_CLANG"}:
            if name.startswith(("CLGDB_", "_CLGDB_", "CLINT_", "OPENCL_LAYERS", "OCL_ICD_")):
                patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(session_folder / "cache"))
        # PoCL takes about a second to compile a kernel, so its cache lasts from one session to the next.
        patch.setenv("POCL_CACHE_DIR", os.environ.get("POCL_CACHE_DIR", str(ROOT / "target" / "pocl-cache")))
        for name, value in only_driver(
            tmp_path_factory.getbasetemp(), request.config.getoption("--driver")
        ).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def build(session_folder):
    """`build("tests/programs/x.c", FLAG...)` or `build.text(SOURCE)` gives a program."""
    return Builder(session_folder / "programs")


@pytest.fixture
def clgdb(binaries, tmp_path):
    return Clgdb(binaries, tmp_path)


@pytest.fixture(params=DEBUGGERS)
def debug(request, binaries, tmp_path):
    """`debug(PROGRAM, ARG...)` starts a debugger, and the test runs once for each of gdb and LLDB.

    `@pytest.mark.parametrize("debug", ["gdb"], indirect=True)` chooses one.
    """
    started = []

    def start(*command, env=None, driver=None, cwd=tmp_path, **options):
        chosen_driver = only_driver(tmp_path, driver) if driver else {}
        env = {**os.environ, "_CLGDB_BUILD": binaries, **chosen_driver, **(env or {})}
        started.append(DEBUGGERS[request.param](command, env, cwd, **options))
        return started[-1]

    start.name = request.param
    yield start
    for debugger in started:
        print(debugger.transcript)
        debugger.close()
