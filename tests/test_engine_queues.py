"""An application cannot tell a launch on the engine from one on the device."""

import pytest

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
