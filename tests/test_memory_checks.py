"""The mapping modes, sharing with OpenGL, the thread options and deadlocks."""

import signal
import subprocess
import sys
import textwrap

import pytest

from support.drivers import altered_pocl
from support.programs import CASES, PROGRAMS, marked_line

ACCESS = PROGRAMS / "mapped_access.c"
SHARING = PROGRAMS / "sharing.c"
MODES = ["auto", "protect", "guard", "guard_before", "malloc"]
HOST = ["--check", "host"]


def line_of(result, kind):
    return result.only(kind)["location"]["line"]


@pytest.mark.parametrize("mode", [*MODES, "off"])
@pytest.mark.parametrize("kind", ["buffer", "image"])
def test_a_correct_write_arrives_in_every_mode(mode, kind, build, clgdb):
    result = clgdb.run(build(ACCESS), kind, "w", "5", options=["--mapping", mode])
    assert (result.faults, result.status) == ([], 0), result.stderr
    assert "element 5 is -1, element 6 is 6" in result.stdout


@pytest.mark.parametrize("mode", ["protect", "guard", "guard_before", "malloc"])
def test_the_idioms_of_mapping_work_in_every_mode(mode, build, clgdb):
    result = clgdb.run(build(CASES / "mapping/ok-idioms-of-mapping.c"), options=["--mapping", mode])
    assert (result.faults, result.status) == ([], 0), result.stdout + result.stderr


@pytest.mark.parametrize(
    ("mode", "access", "where", "words"),
    [
        (
            "guard",
            "buffer w 100",
            "write",
            "write at byte 400, past the end of the 400 bytes mapped from buffer#1",
        ),
        ("1", "image w 128", "write", "write at byte 512, past the end of the 512 bytes mapped from image#1"),
        ("guard", "buffer w -1", "unmap", "write at byte -1, before the start"),
        ("guard", "image r 5", "write", "only for reading"),
        ("guard_before", "buffer w -1", "write", "write at byte -4, before the start"),
        ("guard_before", "buffer w 100", "unmap", "past the end"),
        ("guard_before", "buffer w 1024", "write", "past the end"),
        ("protect", "buffer r 5", "write", "write to byte 20 of a map of buffer#1 that is only for reading"),
        ("protect", "image w 128", "unmap", "past the end"),
        ("malloc", "buffer w 100", "unmap", "past the end"),
        ("malloc", "image r 5", "unmap", "only for reading"),
        ("auto", "buffer w 100", "unmap", "past the end"),
    ],
)
def test_each_mode_shows_a_faulty_write(mode, access, where, words, build, clgdb):
    result = clgdb.preloaded(build(ACCESS), *access.split(), env={"CLINT_CHECK_MAPPING": mode})
    assert line_of(result, "mapping") == marked_line(ACCESS, f"<-- {where}")
    assert words in result.faults[0]["message"]
    assert result.status == 0


def test_malloc_mode_leaves_overruns_to_a_sanitizer(build, clgdb):
    program = build(ACCESS, "-fsanitize=address")
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    result = clgdb.run(program, "buffer", "w", "100", options=["--mapping", "malloc"], env=env)
    assert "heap-buffer-overflow" in result.stderr


def test_the_default_keeps_alignment_and_the_programs_handler(build, clgdb):
    assert "aligned 1" in clgdb.run(build(ACCESS), "buffer", "w", "5").stdout
    result = clgdb.run(build(ACCESS), "buffer", "w", "5", "handler")
    assert (result.status, result.stdout.splitlines()[0]) == (0, "aligned 1, own handler 1")


def test_guard_mode_passes_other_faults_on(build, clgdb):
    handled = clgdb.run(build(ACCESS), "buffer", "w", "100", "handler", options=["--mapping", "guard"])
    assert line_of(handled, "mapping") == marked_line(ACCESS, "<-- write")
    assert "results ok" in handled.stdout
    crashed = clgdb.run(build(ACCESS), "buffer", "w", "5", "crash", options=["--mapping", "guard"])
    assert (crashed.faults, crashed.status) == ([], -signal.SIGSEGV)


def test_a_map_that_is_open_at_exit_is_a_warning(build, clgdb):
    result = clgdb.run(build(ACCESS), "buffer", "w", "5", "forget", options=["--check", "mapping"])
    assert (line_of(result, "mapping"), result.status) == (marked_line(ACCESS, "<-- map"), 0)


@pytest.fixture
def sharing_driver(build):
    return altered_pocl(build, "sharing_driver")


@pytest.mark.parametrize("mistake", ["kernel", "sub-buffer", "unacquired", "twice", "egl", "late", "kept"])
def test_shared_objects_must_be_acquired(mistake, build, clgdb, sharing_driver):
    result = clgdb.run(build(SHARING), mistake, options=HOST, driver=sharing_driver)
    assert line_of(result, "acquire") == marked_line(SHARING, f"<-- {mistake}")


def test_acquired_objects_are_no_fault(build, clgdb, sharing_driver):
    result = clgdb.run(build(SHARING), "none", driver=sharing_driver)
    assert (result.faults, result.status) == ([], 0), result.stderr


@pytest.mark.needs_pocl
@pytest.mark.parametrize("is_in_file", [False, True], ids=["variable", "file"])
@pytest.mark.parametrize(
    ("key", "source", "arguments", "kind"),
    [
        ("CHECK_THREAD", "thread-safety/arguments-interleaved.c", [], "thread-safety"),
        ("CHECK_THREAD", "thread-safety/second-thread-uses-busy-buffer.c", [], "thread-safety"),
        ("STRICT_THREAD", "thread-safety/queue-shared-in-opencl-1-0.c", [], "thread-safety"),
        ("CHECK_MAPPING", ACCESS, ["buffer", "w", "100"], "mapping"),
        ("CHECK_ACQUIRE", SHARING, ["late"], "acquire"),
        ("CHECK_ALL", SHARING, ["late"], "acquire"),
    ],
)
def test_clintercept_keys(key, source, arguments, kind, is_in_file, build, clgdb, sharing_driver, tmp_path):
    file = tmp_path / "CLInterceptConfig.txt"
    file.write_text(f"{key.lower()} = yes\n")
    env = {"CLINT_CONFIG_FILE": file} if is_in_file else {f"CLINT_{key}": "1"}
    clgdb.preloaded(build(CASES / source), *arguments, env=env, driver=sharing_driver).only(kind)


@pytest.mark.parametrize("case", ["second-thread-uses-busy-buffer", "queue-shared-in-opencl-1-0"])
def test_the_stricter_thread_rules_are_off_by_default(case, build, clgdb):
    options = ["--check", "no-command-race"]
    assert clgdb.run(build(CASES / f"thread-safety/{case}.c"), options=options).faults == []


@pytest.mark.parametrize("driver", ["pocl", "oclgrind"])
def test_a_deadlock_ends_the_run(driver, build, clgdb):
    case = CASES / "deadlock/event-set-after-the-wait.c"
    result = clgdb.run(build(case), driver=driver)
    assert (line_of(result, "deadlock"), result.status) == (marked_line(case), 66)


PYTHON_WAIT = """
import pyopencl as cl, signal, threading
context = cl.create_some_context(interactive=False)
gate = cl.UserEvent(context)
queue = cl.CommandQueue(context)
marker = cl.enqueue_marker(queue, wait_for=[gate])
"""
# NumPy's idle threads wait with a time-out.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


def test_pythons_handlers_cannot_wake_its_main_thread_from_a_wait(clgdb):
    result = clgdb.run(sys.executable, "-c", PYTHON_WAIT + "marker.wait()", env=ONE_THREAD)
    assert (result.only("deadlock")["call"], result.status) == ("clWaitForEvents", 66)


def test_pythons_main_thread_can_handle_a_signal_while_another_waits(clgdb):
    script = PYTHON_WAIT + textwrap.dedent("""
        signal.signal(signal.SIGALRM, lambda *_: gate.set_status(0))
        waiter = threading.Thread(target=marker.wait)
        waiter.start()
        signal.alarm(1)
        waiter.join()""")
    result = clgdb.run(sys.executable, "-c", script, env=ONE_THREAD)
    assert ("deadlock" in result.kinds, result.status) == (False, 0), result.stderr


def test_a_wait_that_may_yet_end_is_explained_and_left_alone(build, clgdb):
    program = build.text("""
        #include "scene.h"
        static cl_event gate;
        static void *set_on_input(void *unused) { getchar(); open_gate(gate); return NULL; }
        int main(void) {
            scene_open();
            gate = new_gate();
            pthread_t thread = start_thread(set_on_input);
            READ(e.queue, CL_TRUE, result, AFTER(gate));
            pthread_join(thread, NULL);
            return scene_close(0);
        }""")
    command = ["timeout", "60", clgdb.program, "run", "--", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "for the user event event#1; 1 thread might still set it" in process.stderr.readline()
        assert "no errors" in process.communicate("\n")[1]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("case", "function"),
    [
        ("deadlock/setter-is-blocked-in-a-join", "finish"),
        ("mapping/read-while-mapped-for-writing", "main"),
        ("thread-safety/arguments-interleaved", "main"),
    ],
)
def test_a_debugger_stops_on_the_faulty_line(case, function, build, debug):
    source = CASES / f"{case}.c"
    session = debug(build(source))
    assert f"[{source.parent.name}]" in session.run()
    assert (session.where().function, session.where().line) == (function, marked_line(source))


def test_a_debugger_explains_a_fault_in_mapped_memory(build, debug):
    source = CASES / "mapping/write-past-the-mapped-region.c"
    session = debug(build(source))
    assert "SIGSEGV" in session.run()
    assert "past the end of the 2048 bytes" in session.resume()
    assert (session.where().line, session.value("i")) == (marked_line(source), "512")
    assert "results ok" in session.run_to_end()
