"""`clgdb run` as a launcher: exit status, signals, bad input, and getting the library in."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import PROGRAMS, marked_line

SOURCE = PROGRAMS / "ends_as_told.c"


@pytest.fixture
def faulty(build):
    return build(SOURCE)


@pytest.mark.parametrize(
    ("ending", "options", "status"),
    [
        ("clean", [], 0),
        ("0", [], 66),
        ("3", [], 3),
        ("0", ["--error-exitcode", "9"], 9),
        ("0", ["--error-exitcode=0"], 0),
        ("0", ["--check", "no-api-error"], 0),
    ],
)
def test_exit_status(clgdb, faulty, ending, options, status):
    result = clgdb.run(faulty, ending, options=options)
    assert (result.status, result.stdout) == (status, "done\n")


def test_a_killed_program_keeps_its_findings_and_its_summary(clgdb, faulty):
    result = clgdb.run(faulty, "kill")
    assert result.status == -signal.SIGKILL
    assert result.only("api-error")["location"]["line"] == marked_line(SOURCE)
    assert result.stderr.endswith("signal 9 (Killed)\nclgdb: 1 error; no kernel was launched\n")
    assert "\x1b" not in result.stderr


def test_children_count_wherever_they_start(clgdb, faulty):
    result = clgdb("run", "--report", "r.jsonl", "sh", "-c", f"cd /; {faulty}; {faulty}; true")
    assert result.status == 66
    assert result.stderr.endswith("clgdb: 2 errors; no kernel was launched, in 2 processes\n")
    assert len((clgdb.folder / "r.jsonl").read_text().splitlines()) == 2


def test_arguments_input_and_output_pass_through(clgdb):
    script = 'cat; printf "[%s]" "$@"'
    result = clgdb("run", "sh", "-c", script, "sh", "--check", "a b", "", "é", stdin="in ")
    assert (result.status, result.stdout) == (0, "in [--check][a b][][é]")
    assert result.stderr == "clgdb: no OpenCL call was seen, so nothing was checked\n"


@pytest.mark.parametrize("traps", ["", "trap '' PIPE HUP CHLD;"])
def test_the_program_inherits_signals_and_descriptors_as_without_clgdb(clgdb, traps):
    for probe in ["grep -E '^Sig(Blk|Ign)' /proc/self/status", "ls /proc/self/fd"]:
        bare = clgdb.bare("bash", "-c", f"{traps} exec {probe}")
        assert (
            clgdb.bare("bash", "-c", f"{traps} exec {clgdb.program} run -- {probe}").stdout
            == bare.stdout
            != ""
        )


# Real-time signals queue, so one that came twice is seen twice.
COUNT_SIGNALS = """
import signal
wanted = {signal.SIGINT, signal.SIGRTMIN, signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGRTMAX:
    print(signal.Signals(number).name, flush=True)
"""


@pytest.fixture
def counting(clgdb):
    command = [clgdb.program, "run", "--", sys.executable, "-c", COUNT_SIGNALS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGRTMIN])
def test_a_signal_arrives_once(counting, send, number):
    process = counting
    send(process.pid, number)
    process.send_signal(signal.SIGRTMAX)
    assert (process.stdout.read(), process.wait()) == (f"{number.name}\n", 0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ending_clgdb_ends_the_program(counting, number):
    process = counting
    process.send_signal(number)
    assert (process.stdout.read(), process.wait()) == ("", -number)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--chek", "all"], "unexpected argument '--chek'"),
        (["--check", "leek"], "--check: `leek` is not a check"),
        (["--launch", "0"], "--launch: launches count from 1"),
        (["--error-exitcode", "256"], "`256` is not a number from 0 to 255"),
        (["--fail", "clCreateBufer"], "did you mean `clCreateBuffer`?"),
        (["--fail", "clFinish=CL_SUCCESS"], "`CL_SUCCESS` is not an OpenCL error"),
        (["--trace=missing/calls"], "missing/calls: No such file or directory"),
        (["--log-file", "missing/%p"], "missing/%p: No such file or directory"),
        (["--report", "."], "Is a directory"),
        (["--suppress", "missing.toml"], "missing.toml: No such file or directory"),
        (["--clang", "clang-99"], "`clang-99` is not on PATH"),
        (["--source-path", "missing"], "missing is not a folder"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(clgdb, options, message):
    earlier = clgdb.folder / "earlier.jsonl"
    earlier.write_text("kept")
    result = clgdb("run", "--report", earlier, *options, "--", "echo", "started")
    assert (result.status, result.stdout, earlier.read_text()) == (2, "", "kept")
    assert message in result.stderr


def test_unknown_keys_stop_the_run_but_clintercepts_only_warn(clgdb, faulty):
    result = clgdb.run(faulty, "clean", env={"CLINT_SPEED": "1"})
    assert (result.status, result.stderr.count("CLIntercept has no key `CLINT_SPEED`")) == (0, 1)
    (clgdb.folder / "clgdb.toml").write_text("\nspeed = 1\n")
    result = clgdb.run(faulty, "clean")
    assert (result.status, result.stdout) == (2, "")
    assert "clgdb.toml:2: there is no setting `speed`" in result.stderr


def test_a_relative_config_file_holds_in_another_folder(clgdb, faulty):
    (clgdb.folder / "keys.txt").write_bytes(b"# old line ends\rLOG_FILE = log\r")
    result = clgdb.run("sh", "-c", f"cd /; {faulty}", env={"CLINT_CONFIG_FILE": "keys.txt"})
    assert result.stderr == ""
    assert (clgdb.folder / "log").read_text().startswith(f"{SOURCE}:")


def test_an_option_that_restores_a_default_wins_over_the_file(clgdb, faulty):
    (clgdb.folder / "clgdb.toml").write_text('check = "none"\n')
    assert clgdb.run(faulty).kinds == []
    assert clgdb.run(faulty, options=["--check", "all"]).kinds == ["api-error"]


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("./missing", 127, "No such file or directory"),
        ("my-tool", 127, "did you mean ./my-tool?"),
        ("./my-tool", 127, "its interpreter is missing"),
        ("./text", 126, "it is not executable"),
        ("./", 126, "it is a folder"),
    ],
)
def test_a_program_that_cannot_run(clgdb, name, status, message):
    (clgdb.folder / "text").write_text("words")
    (clgdb.folder / "my-tool").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    (clgdb.folder / "my-tool").chmod(0o755)
    result = clgdb("run", "--", name)
    assert result.status == status
    assert message in result.stderr


@pytest.mark.parametrize("script", ['env -i "$@"; true', 'sleep 0.1; exec env -i "$@"'])
def test_a_program_with_a_cleared_environment_is_named(clgdb, script):
    load = "import ctypes, time; ctypes.CDLL('libOpenCL.so.1'); time.sleep(1.2)"
    result = clgdb("run", "sh", "-c", script, "sh", sys.executable, "-c", load)
    assert f"{Path(sys.executable).resolve()} loaded OpenCL, but clgdb was not attached" in result.stderr


def test_a_static_program_is_named(clgdb, build):
    result = clgdb.run(build.text("int main(void) { return 4; }", "-static", libraries=()))
    assert result.status == 4
    assert "it is statically linked" in result.stderr


def test_a_program_built_with_address_sanitizer(clgdb, build):
    result = clgdb.run(build(SOURCE, "-fsanitize=address"), env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (result.status, result.kinds) == (66, ["api-error"])


def test_clgdb_in_a_folder_with_spaces_and_colons(clgdb, faulty):
    folder = clgdb.folder / "my tools: 2"
    folder.mkdir()
    clgdb.program = shutil.copy(clgdb.program, folder)
    shutil.copy(clgdb.library, folder)
    result = clgdb.run(faulty)
    assert (result.status, result.kinds) == (66, ["api-error"])
    assert "ld.so" not in result.stderr


def test_the_users_own_preloads_stay(clgdb):
    result = clgdb("run", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
    assert result.stdout.endswith("/libclgdb_intercept.so:libm.so.6\n")


LAYER = r"""
#include <stdio.h>
#include <string.h>
typedef int (*get_devices)(void *, unsigned long, unsigned, void *, unsigned *);
static void *table[200];
static get_devices next;
static int refuse(void *platform, unsigned long type, unsigned room, void *devices, unsigned *count)
{
    puts("layer");
    return room || count ? next(platform, type, room, devices, count) : -6;
}
int clGetLayerInfo(unsigned name, size_t room, unsigned *value, size_t *size)
{
    if (name == 0x4240 && value) *value = 100;
    if (name == 0x4240 && size) *size = sizeof *value;
    return name == 0x4240 ? 0 : -30;
}
int clInitLayer(unsigned length, void **target, unsigned *our_length, void ***ours)
{
    memcpy(table, target, length * sizeof *target);
    next = (get_devices)table[2];
    table[2] = refuse;
    *our_length = length;
    *ours = table;
    return 0;
}
"""


def test_the_users_own_layer_runs_under_clgdb(clgdb, build, faulty):
    env = {"OPENCL_LAYERS": build.text(LAYER, "-shared", "-fPIC", libraries=())}
    for command in [[faulty], ["env", "-u", "LD_PRELOAD", faulty]]:
        result = clgdb.run(*command, env=env)
        assert "layer" in result.stdout
        assert result.only("api-error")["code"] == -6


def test_the_log_file_takes_all_messages(clgdb, faulty):
    result = clgdb.run(faulty, options=["--log-file", "log"])
    log = (clgdb.folder / "log").read_text()
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert "[api-error]" in log and log.endswith("clgdb: 1 error; no kernel was launched\n")


def test_preloaded_by_hand_clintercepts_keys_choose_the_checks(clgdb, faulty):
    assert clgdb.preloaded(faulty).kinds == ["api-error"]
    assert clgdb.preloaded(faulty, env={"CLINT_LEAKS": "1"}).kinds == []
    program = shutil.copy(faulty, clgdb.folder)
    (clgdb.folder / "CLInterceptConfig.txt").write_bytes(b"# mine\r\nErrors = yes\r\n")
    result = clgdb.preloaded(program, env={"CLINT_LEAKS": "1"}, cwd="/")
    assert (result.status, result.kinds) == (0, ["api-error"])
