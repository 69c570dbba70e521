"""The call log and the profile."""

import json
import re
import signal
from collections import Counter

import pytest

from support.programs import PROGRAMS, marked_line

TIMED = PROGRAMS / "timed.c"
QUIET = ["--check", "none"]
WHOLE_LINE = re.compile(r"\[\d+\] \S+:\d+: cl\w+\(.*\)( = \S+(, event#\d+)?| \.\.\.)")


def row(text, name):
    """The place, the count and the bytes in a row of the profile's table."""
    [words] = [line.split() for line in text.splitlines() if line.split()[:1] == [name]]
    return words[1], int(words[2]), " ".join(words[7:])


@pytest.mark.parametrize("file", ["calls.log", None])
def test_each_call_is_one_line(file, build, clgdb, tmp_path):
    result = clgdb.run(build(TIMED), options=[*QUIET, f"--trace={file}" if file else "--trace"])
    lines = (tmp_path / file).read_text().splitlines() if file else result.stderr.splitlines()[:-1]
    assert all(WHOLE_LINE.fullmatch(line) and " = " in line for line in lines), lines
    launches = [line for line in lines if "clEnqueueNDRangeKernel" in line]
    assert len(launches) == 3
    start = (
        f"timed.c:{marked_line(TIMED, '<-- launch')}: clEnqueueNDRangeKernel(queue=queue#1, kernel=kernel#1,"
    )
    assert start in launches[0]
    assert launches[0].endswith(" = CL_SUCCESS, event#1")


@pytest.mark.parametrize("file", ["calls.log", "stderr"])
@pytest.mark.parametrize(("end", "call"), [("crash", "clEnqueueReadBuffer"), ("block", "clWaitForEvents")])
def test_a_call_that_never_returns_is_the_last_line(file, end, call, build, clgdb, tmp_path):
    env = {"CLGDB_TRACE": file, "CLGDB_CHECK": "deadlock"}
    result = clgdb.preloaded(build(TIMED), end, env=env)
    text = result.stderr if file == "stderr" else (tmp_path / file).read_text()
    last = [line for line in text.splitlines() if line.startswith("[")][-1]
    assert f"timed.c:{marked_line(TIMED, f'<-- {end}')}: {call}(" in last
    assert " = " not in last
    assert result.status == (-signal.SIGSEGV if end == "crash" else 66)


def test_a_refused_call_is_logged_around_its_finding(build, clgdb):
    text = clgdb.run(build(TIMED), "refused", options=["--check", "host", "--trace"]).stderr
    assert "clFinish(queue=0x1234) ...\n" in text
    assert "clFinish(queue=0x1234) = CL_INVALID_COMMAND_QUEUE\n" in text


def test_processes_share_the_log_and_the_timeline(build, clgdb, tmp_path):
    options = [*QUIET, "--trace=calls.log", "--profile=times.json"]
    clgdb.run("sh", "-c", '"$0" & "$0" & "$0"; wait', build(TIMED), options=options)
    lines = (tmp_path / "calls.log").read_text().splitlines()
    assert all(WHOLE_LINE.fullmatch(line) for line in lines)
    assert sum("clEnqueueNDRangeKernel" in line and " = " in line for line in lines) == 9
    events = json.loads((tmp_path / "times.json").read_text())["traceEvents"]
    assert list(Counter(event["pid"] for event in events if event["name"] == "add").values()) == [3, 3, 3]


def test_the_program_does_not_see_the_profile(build, clgdb):
    result = clgdb.run(build(TIMED), options=[*QUIET, "--profile"])
    assert result.stdout == clgdb.bare(build(TIMED)).stdout
    assert row(result.stderr, "add") == ("device", 3, "")
    assert row(result.stderr, "clEnqueueWriteBuffer") == ("device", 1, "4 KiB")
    assert "clBuildProgram" not in result.stderr


def test_the_timeline_marks_launches_on_the_engine(build, clgdb, tmp_path):
    options = [*QUIET, "--engine", "--launch", "2", "--profile=times.json", "--profile-all"]
    result = clgdb.run(build(TIMED), options=options)
    events = json.loads((tmp_path / "times.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    spans = sorted((event for event in events if event["ph"] == "X"), key=lambda event: event["ts"])
    assert [(span["name"], tracks[span["tid"]]) for span in spans if span["cat"] != "host"] == [
        ("add", "queue#1"),
        ("add (engine)", "queue#2"),
        ("add", "queue#3"),
        ("clEnqueueWriteBuffer", "queue#1"),
        ("clEnqueueReadBuffer", "queue#1"),
    ]
    names = [span["name"] for span in spans]
    assert names.index("clBuildProgram") < names.index("add")
    assert re.search(r"add +engine +1 ", result.stderr)


@pytest.mark.parametrize("is_in_file", [False, True], ids=["variable", "file"])
@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("TRACE", r"clFinish\(queue=queue#1\) = CL_SUCCESS"),
        ("PROFILE", "add +device +3"),
        ("PROFILE_ALL", "clBuildProgram +host +1"),
    ],
)
def test_clintercept_keys(key, words, is_in_file, build, clgdb, tmp_path):
    file = tmp_path / "CLInterceptConfig.txt"
    file.write_text(f"{key} = on\nLOG_FILE = log.txt\n")
    env = {"CLINT_CONFIG_FILE": file} if is_in_file else {f"CLINT_{key}": "1", "CLINT_LOG_FILE": "log.txt"}
    assert clgdb.preloaded(build(TIMED), env=env).stderr == ""
    assert re.search(words, (tmp_path / "log.txt").read_text())


def test_a_debugger_turns_the_log_on_and_off(build, debug):
    session = debug(build(TIMED))
    session("cl set check none")
    session("cl delete")
    session.break_at("timed.c", marked_line(TIMED, "<-- launch"))
    assert "clBuildProgram" not in session.run()
    session("cl set trace on")
    assert "clEnqueueNDRangeKernel(queue=queue#1" in session.resume()
    session("cl set trace off")
    assert "clEnqueueNDRangeKernel(" not in session.resume()
