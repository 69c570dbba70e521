"""An application cannot tell a launch on the engine from one on the device."""

import re

import pytest

from support.drivers import altered_pocl

ENGINE = ["--engine", "--check", "none"]
SCENARIOS = [
    "user_event",
    # NVIDIA's queues keep their order.
    pytest.param("out_of_order", marks=pytest.mark.needs_pocl),
    "two_queues",
    # Intel's runtime refuses a released event in its callback.
    pytest.param("callback", marks=pytest.mark.needs_pocl),
    "event_facts",
    "aliased_arguments",
    "sub_buffers",
    "host_pointer",
    "closed_to_host",
    "null_argument",
    "task_without_memory",
    "threads_on_one_queue",
    "refusals",
    "shared_virtual_memory",
    "images",
    "compile_and_link",
]


@pytest.fixture
def program(build):
    return build("tests/programs/engine_queues.c")


def assert_all_on_the_engine(result):
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert result.stdout.endswith("ok\n")
    assert "on the host engine and 0 on the device" in result.stderr


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_engine_gives_what_the_device_gives(scenario, program, clgdb):
    result = clgdb.run(program, scenario, options=ENGINE)
    assert_all_on_the_engine(result)
    assert result.stdout == clgdb.bare(program, scenario).stdout


@pytest.mark.parametrize("scenario", [*(name for name in SCENARIOS if name != "refusals"), "released_owners"])
def test_no_check_raises_a_false_alarm(scenario, program, clgdb):
    assert_all_on_the_engine(clgdb.run(program, scenario, options=["--check", "all,no-leak"]))


@pytest.mark.parametrize("scenario", ["aliased_arguments", "sub_buffers", "closed_to_host", "images"])
def test_the_engine_works_over_another_driver(scenario, program, clgdb):
    assert_all_on_the_engine(clgdb.run(program, scenario, options=ENGINE, driver="oclgrind"))


@pytest.fixture
def discrete_driver(request, build):
    """A stand-in for a GPU's driver, unless `--driver` names a real one."""
    return altered_pocl(build, "discrete_driver") if request.config.getoption("--driver") == "pocl" else None


@pytest.mark.parametrize(
    "scenario",
    [
        "user_event",
        pytest.param("out_of_order", marks=pytest.mark.needs_pocl),
        "two_queues",
        "event_facts",
        "aliased_arguments",
        "closed_to_host",
        "threads_on_one_queue",
        "many_launches",
    ],
)
@pytest.mark.parametrize("kibibytes", ["516", "1028"], ids=["own pages", "pieces"])
def test_a_copy_of_clgdb_s_own_changes_nothing(scenario, kibibytes, program, clgdb, discrete_driver):
    options = ["--check", "all,no-leak"]
    assert_all_on_the_engine(clgdb.run(program, scenario, kibibytes, options=options, driver=discrete_driver))


@pytest.mark.parametrize("scenario", ["scattered", "scattered_and_closed"])
@pytest.mark.parametrize("checks", ["none", "all,no-leak"])
def test_a_small_launch_brings_only_the_pieces_that_it_touches(
    scenario, checks, program, clgdb, discrete_driver
):
    result = clgdb.run(
        program, scenario, "2052", options=["--engine", "--check", checks], driver=discrete_driver
    )
    assert_all_on_the_engine(result)
    # The kernel that has gone over all of its buffer gets it whole the second time.
    assert result.stderr.count("driver: maps") == (discrete_driver is not None)


def test_pieces_work_on_each_driver(program, clgdb, each_driver):
    options = ["--check", "all,no-leak"]
    assert_all_on_the_engine(
        clgdb.run(program, "scattered_and_closed", "2052", options=options, driver=each_driver)
    )


@pytest.mark.needs_pocl
@pytest.mark.parametrize("scenario", ["aliased_arguments", "closed_to_host"])
@pytest.mark.parametrize(
    ("kibibytes", "packs_well"),
    [(1, True), (516, False), (1024, True), (1028, False), (1900, True), (2052, True)],
)
def test_the_driver_copies_only_what_it_packs_well(
    scenario, kibibytes, packs_well, program, clgdb, discrete_driver
):
    result = clgdb.run(program, scenario, str(kibibytes), "whole", options=ENGINE, driver=discrete_driver)
    assert_all_on_the_engine(result)
    way = "through a copy" if packs_well else "in place"
    assert re.findall(r"driver: maps (.*)", result.stderr) == [f"{kibibytes << 10} bytes {way}"]


@pytest.mark.needs_pocl
def test_pages_that_could_never_be_freed_are_not_used(program, clgdb, discrete_driver, monkeypatch):
    monkeypatch.setenv("NO_DESTRUCTORS", "1")
    result = clgdb.run(program, "closed_to_host", "1028", "whole", options=ENGINE, driver=discrete_driver)
    assert (result.status, result.stdout) == (0, "ok\n")
    assert "CL_OUT_OF_HOST_MEMORY" in result.only("unsupported")["message"]


def test_a_binary_from_an_earlier_run_has_its_source(program, clgdb, tmp_path):
    cache = ["--cache-dir", tmp_path / "cache"]
    assert clgdb.run(program, "save_binary", options=["--check", "none", *cache]).stdout == "ok\n"
    assert_all_on_the_engine(clgdb.run(program, "load_binary", options=[*ENGINE, *cache]))


def test_a_foreign_binary_runs_on_the_device_and_says_so(program, clgdb, tmp_path):
    assert clgdb.bare(program, "save_binary").stdout == "ok\n"
    result = clgdb.run(program, "load_binary", options=[*ENGINE, "--cache-dir", tmp_path / "cache"])
    assert (result.status, result.stdout) == (0, "ok\n")
    assert "a binary that clgdb did not see being built" in result.only("unsupported")["message"]


def test_only_the_chosen_launches_leave_the_device(program, clgdb):
    result = clgdb.run(program, "two_queues", options=[*ENGINE, "--kernel", "step_*", "--launch", "3-5"])
    assert result.stdout == "ok\n"
    assert "3 launches ran on the host engine and 5 on the device" in result.stderr
