"""The ways to come by a process: running it again, forks, execs, attaching, core files, gdbserver, MI."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from support.debuggers import PLUGIN, Place, line_of
from support.programs import PROGRAMS
from support.stepping import TILES, line

PROCESSES = PROGRAMS / "debugger" / "processes.c"
FORKING = PROGRAMS / "debugger" / "forking.c"
SPAWNING = PROGRAMS / "debugger" / "spawning.c"
CROWD = PROGRAMS / "debugger" / "crowd.c"
BAD_LAUNCH = PROGRAMS / "debugger" / "bad_launch.py"
FAILING = Place("main", "processes.c", line_of(PROCESSES, "fails"))

only_gdb = pytest.mark.parametrize("debug", ["gdb"], indirect=True)


def assert_sees_the_failure(session):
    assert session.json("cl calls 1")["calls"][0]["result"] == "CL_INVALID_VALUE"
    assert session.json("cl info buffer#1")["created"][1]["line"] == line_of(PROCESSES, "made")
    assert session.json("cl info findings")["findings"][0]["location"]["line"] == FAILING.line


def test_a_second_run_starts_afresh(debug, build):
    session = debug(build(PROCESSES))
    session.run()
    session.run()  # from the midst of the first
    assert session.where() == FAILING
    session.run_to_end()
    session.run()
    assert session.where() == FAILING
    assert len(session.json("cl info buffers")["objects"]) == 1
    assert "results ok" in session.run_to_end()


@pytest.mark.parametrize("how", ["fork", "exec"])
def test_a_program_may_fork_or_exec(debug, build, how):
    session = debug(build(PROCESSES), how)
    if "stop reason = exec" in session.run():
        session.resume()
    assert session.where() == FAILING
    assert session.json("cl read buffer as int")["values"] == [1, 2, 3, 4]
    assert "results ok" in session.run_to_end()


@pytest.mark.parametrize("how", ["early", "late"])
def test_a_child_is_followed_and_the_compilers_that_it_starts_are_not(debug, build, tmp_path, how):
    session = debug(build(FORKING), how, env={"CLGDB_CACHE_DIR": tmp_path / "empty"})
    session.follow_children()
    session("cl break kernel twice item 3")
    assert "work-item 3 of twice" in session.run()
    assert session.json("cl read x")["values"] == [0, 2, 4, 0]
    assert "CL_INVALID_VALUE" in session.resume()
    assert session.innermost() == Place("main", "forking.c", line_of(FORKING, "fails"))
    assert "results ok" in session.run_to_end()


def test_no_stop_is_lost_while_another_thread_starts_children(debug, build):
    session = debug(build(SPAWNING))
    session.python("import clgdb; seen = []; clgdb.on_error()(lambda error: seen.append(1) or False)")
    assert "results ok" in session.run()
    assert session.python("print(len(seen))") == "40\n"


def test_a_program_may_end_before_the_debugger_has_resumed_all_its_threads(debug, build):
    session = debug(build(CROWD))
    session.break_at(CROWD, line_of(CROWD, "ends"))
    session.run()
    assert "No such process" not in session.run_to_end()


@pytest.fixture
def waiting(build, clgdb):
    """Starts the program, with the words given before it, and gives its process id."""
    started, handles = [], []

    def start(*launcher, source=PROCESSES):
        started.append(
            subprocess.Popen([*launcher, build(source), "wait"], stdout=subprocess.PIPE, text=True)
        )
        pid = int(started[-1].stdout.readline())
        handles.append(os.pidfd_open(pid))
        return started[-1], pid

    yield start
    for process, handle in zip(started, handles, strict=True):
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)
        process.stdout.close()


def test_attaching_to_clgdb_run_and_leaving_it_at_an_error(debug, clgdb, waiting):
    process, pid = waiting(clgdb.program, "run", "--check=host", "--")
    session = debug()
    session.attach(pid)
    assert session.json("cl read buffer#1 as int")["values"] == [1, 2, 3, 4]
    session.assign("go", 1)
    assert "CL_INVALID_VALUE" in session.resume()
    assert session.where() == FAILING
    assert_sees_the_failure(session)
    session("detach")
    assert process.stdout.readline() == "results ok\n"


def test_next_goes_on_from_an_error_after_attaching(debug, clgdb, waiting):
    session = debug()
    session.attach(waiting(clgdb.program, "run", "--check=host", "--")[1])
    session.assign("go", 1)
    session.resume()
    session.next()
    assert session.innermost().line == line_of(PROCESSES, "after")


def test_a_plain_kernel_breakpoint_works_right_after_attaching(debug, clgdb, waiting):
    process, pid = waiting(clgdb.program, "run", "--check=host", "--", source=TILES)
    session = debug()
    session.attach(pid)
    session.break_at(TILES, line("flip", TILES))
    session.assign("go", 1)
    assert "work-item 0,0 of flip" in session.resume()
    session("detach")
    assert process.stdout.readline() == "results ok\n"


def test_a_started_program_may_be_left_at_an_error_in_the_bindings(debug, build, tmp_path):
    session, printed = debug(build(PROGRAMS / "debugger" / "vector_add.cpp")), tmp_path / "printed"
    assert "CL_INVALID_KERNEL_ARGS" in session.run_into(printed)
    session("detach")
    deadline = time.monotonic() + 60
    while not printed.read_text() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert "0 wrong" in printed.read_text()


def test_attaching_to_a_plain_process_says_what_is_missing(debug, waiting):
    session = debug()
    session.attach(waiting()[1])
    assert "clgdb run" in session("cl info objects")


def test_a_program_that_escapes_clgdb_is_pointed_out(debug, build):
    session = debug("/usr/bin/env", "-u", "LD_PRELOAD", "-u", "OPENCL_LAYERS", build(PROCESSES))
    output = session.run()
    output += session.resume() if "stop reason = exec" in output else ""
    assert output.count("clgdb is not attached") == 1


def test_a_core_file_has_objects_findings_and_calls(debug, build, clgdb, tmp_path):
    program = build(PROCESSES)
    clgdb("gdb", "--batch", "--ex", "run", "--ex", "gcore core", "--", program)
    session = debug(program)
    session.load_core(tmp_path / "core")
    assert_sees_the_failure(session)
    assert session.value("buffer").endswith("buffer#1 (16 bytes, read-only)")
    assert "device memory, which a core file lacks" in session("cl read buffer")
    assert session.json("cl read numbers")["values"] == [1, 2, 3, 4]
    (tmp_path / "core").unlink()


@only_gdb
def test_over_gdbserver(debug, build, clgdb):
    program = build(PROCESSES)
    session = debug(program)
    session("set sysroot /")
    # conda-forge's gdb cannot read another version's description of the registers.
    server = os.environ.get("TEST_GDB", "gdb") + "server"
    session(f"target remote | {server} --wrapper env LD_PRELOAD={clgdb.library} -- - {program}")
    session.resume()
    assert session.innermost() == FAILING
    assert_sees_the_failure(session)
    assert session.json("cl read buffer as int")["values"] == [1, 2, 3, 4]
    session.next()
    assert session.where().line == line_of(PROCESSES, "after")
    session.run_to_end()


def test_an_ide_is_told_the_users_line(build, clgdb, binaries):
    with subprocess.Popen(
        [os.environ.get("TEST_GDB", "gdb"), "-nx", "--interpreter=mi2", "-x", PLUGIN, build(PROCESSES)],
        env={**os.environ, "_CLGDB_BUILD": str(binaries)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as gdb:

        def until(command, start):
            print(command, file=gdb.stdin, flush=True)
            return next(line for line in gdb.stdout if line.startswith(start))

        def stop_after(command):
            return re.search(r'func="(\w+)".*line="(\d+)"', until(command, "*stopped")).groups()

        assert stop_after("-exec-run") == ("main", str(FAILING.line))
        assert 'value="buffer#1 (16 bytes, read-only)"' in until("-data-evaluate-expression buffer", "^")
        assert "1  2  3  4" in until('-interpreter-exec console "cl read buffer as int"', '~"buffer#1')
        assert stop_after("-exec-next") == ("main", str(line_of(PROCESSES, "after")))
        assert "exited-normally" in until("-exec-continue", "*stopped")
        gdb.stdin.close()


def test_a_copy_of_the_plugin_finds_clgdb_on_the_path(debug, build, binaries, tmp_path):
    copy = shutil.copy(PLUGIN, tmp_path)
    session = debug(
        build(PROCESSES), plugin=copy, env={"PATH": f"{binaries}:{os.environ['PATH']}", "_CLGDB_BUILD": None}
    )
    session.run()
    assert session.where() == FAILING
    assert "only with the clgdb program on PATH" in debug(plugin=copy, env={"PATH": "/usr/bin:/bin"}).greeting


def test_a_pyopencl_program_stops_with_its_python_line(debug):
    session = debug(sys.executable, BAD_LAUNCH)
    output = session.run()
    assert "CL_INVALID_WORK_GROUP_SIZE" in output
    assert f"bad_launch.py:{line_of(BAD_LAUNCH, 'fails')}" in output
    assert session.json("cl read twice.x 98..")["values"] == [98, 99]
    assert "caught -54" in session.run_to_end()
