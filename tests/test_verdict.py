"""A launch runs once, its event tells the truth, and a run with an unchecked launch does not pass."""

import signal

import pytest

from support.drivers import altered_pocl

UNCHECKED = 67
FAILED = "callback failed\nwait failed\nevent failed\n"
COMPLETE = "callback complete\nwait complete\nevent complete\n"


@pytest.fixture
def program(build):
    return build("tests/programs/verdicts.c")


@pytest.fixture
def run(program, clgdb):
    def run(scenario, *options, **how):
        return clgdb.run(program, scenario, options=["--check", "all,no-leak", *options], **how)

    return run


def summary(result):
    [line] = [
        line for line in result.stderr.splitlines() if "was not checked (" in line or "were not" in line
    ]
    return line.removeprefix("clgdb: ")


@pytest.mark.parametrize(
    "scenario",
    [
        "at_once",
        "held",
        "many_held",
        "released_while_held",
        "in_exit_handler",
        "much_local_memory",
        "threads_share_an_input",
    ],
)
def test_a_launch_that_finishes_is_as_bare(scenario, run, program, clgdb, each_driver):
    result = run(scenario, driver=each_driver)
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert result.stdout == clgdb.bare(program, scenario, driver=each_driver).stdout
    assert "clgdb: no errors; " in result.stderr


@pytest.mark.needs("svm-atomics")
def test_a_running_launch_says_so(run):
    result = run("seen_running")
    assert (result.status, result.stdout) == (0, "callback 1\nevent complete\n"), result.stderr


def test_launches_on_copies_of_one_buffer_keep_each_other_s_writes(run, each_driver):
    result = run("parts_at_once", driver=each_driver)
    assert (result.status, result.stdout) == (0, "20 20 20 20\n"), result.stderr


@pytest.mark.needs_pocl
def test_a_held_launch_on_coarse_svm_is_checked_only_on_a_cpu(run, build):
    for driver, status in [(None, 0), (altered_pocl(build, "discrete_driver"), UNCHECKED)]:
        result = run("held_on_coarse_svm", driver=driver)
        assert (result.status, result.stdout) == (status, "counter 1\n"), result.stderr


def test_the_summary_tells_of_findings_that_were_redirected(program, clgdb):
    hint = "the program redirected the standard error"
    assert hint in clgdb("run", "--", "sh", "-c", '"$0" left_behind 2>/dev/null', program).stderr
    assert hint not in clgdb("run", "--", program, "left_behind").stderr


def test_a_cancelled_launch_does_not_run_and_is_counted(run, each_driver):
    result = run("cancelled", driver=each_driver)
    assert (result.status, result.stdout.splitlines()[-1]) == (UNCHECKED, "counter 1"), result.stderr
    assert "event complete" not in result.stdout
    assert result.only("unsupported")["count"] == 2
    assert summary(result).startswith("2 launches were not checked (2 cancelled); 1 warning; 1 launch ran")


@pytest.mark.needs_pocl
def test_cancelling_is_no_error_for_the_host_checks(program, clgdb):
    result = clgdb.run(program, "cancelled", options=["--check", "host,no-leak"])
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert "was cancelled: it waited for user event" in result.findings[0]["message"]
    assert summary(result).endswith("(2 cancelled); nothing else was found; 1 launch ran on the device")


@pytest.mark.parametrize(
    ("scenario", "status", "kinds"),
    [
        ("left_behind", UNCHECKED, ["unsupported"]),
        ("quick_exit", UNCHECKED, []),
        ("killed", -signal.SIGINT, []),
    ],
)
def test_a_pending_launch_is_counted_however_the_program_ends(scenario, status, kinds, run):
    result = run(scenario)
    assert (result.status, result.kinds) == (status, kinds), result.stderr
    assert summary(result).startswith("1 launch was not checked (1 pending at the end)")
    assert "no errors" not in result.stderr


def test_each_reason_of_one_line_is_a_finding(run):
    result = run("two_reasons")
    cancelled, left = result.faults
    assert (cancelled["location"], cancelled["count"]) == (left["location"], 2)
    for reason in ("its launch was cancelled", "the program ended first"):
        assert result.stderr.count(reason) == 1, result.stderr


def test_an_unchecked_launch_can_be_accepted(run, tmp_path):
    (tmp_path / "known.toml").write_text('version = 1\n[[suppress]]\nkind = "unsupported"\n')
    for options in (["--suppress", "known.toml"], ["--error-exitcode", "0"]):
        result = run("left_behind", *options)
        assert result.status == 0, result.stderr
        assert summary(result).startswith("1 launch was not checked")


def test_a_launch_that_is_given_up_fails_its_event(run):
    result = run("endless")
    assert (result.status, result.stdout) == (66, FAILED + "counter 0\n"), result.stderr
    assert summary(result).startswith("1 launch was not checked (1 given up); 1 error")


@pytest.mark.parametrize("scenario", ["at_once", "held"])
@pytest.mark.parametrize(
    ("place", "status", "output"),
    [
        ("plan", UNCHECKED, COMPLETE + "counter 1\n"),
        ("before-work", 66, FAILED + "counter 0\n"),
        ("after-work", 66, FAILED + "counter 1\n"),
        ("after-launch", UNCHECKED, COMPLETE + "counter 1\n"),
    ],
)
def test_a_panic_neither_repeats_nor_hides_a_launch(scenario, place, status, output, run):
    result = run(scenario, env={"_CLGDB_PANIC_AT": place})
    assert (result.status, result.stdout) == (status, output), result.stderr
    assert "internal error" in result.only("unsupported")["message"]


def test_a_failed_launch_with_no_event_fails_the_next_wait(run):
    result = run("without_event", env={"_CLGDB_PANIC_AT": "before-work"})
    assert (result.stdout, result.kinds) == ("finish failed\ncounter 0\n", ["unsupported"]), result.stderr


def test_a_warm_cache_is_one_finding(run, program, clgdb):
    assert clgdb.bare(program, "save").status == 0
    result = run("load")
    assert (result.status, result.stdout) == (UNCHECKED, "counter 3\n"), result.stderr
    assert result.only("unsupported")["count"] == 3
    assert result.faults[0]["call"] == "clEnqueueNDRangeKernel"
    assert (
        summary(result)
        == "3 launches were not checked (3 unsupported); 1 warning; 3 launches ran on the device"
    )


@pytest.mark.needs_pocl
@pytest.mark.parametrize("scenario", ["closed_to_host", "unaligned"])
def test_a_small_launch_does_not_copy_a_large_buffer(scenario, run):
    result = run(scenario)
    assert (result.status, result.stdout) == (0, "counter 1\nin place\n"), result.stderr
