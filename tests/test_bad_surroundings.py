"""A full disk, a bad cache, a broken clang and a failing driver get a message, and results stay right."""

import json
import os
import shutil
import sys

import pytest

from support.programs import CASES, PROGRAMS, ROOT
from support.running import read_report

NO_SPACE = "No space left on device"
ALL_ON_THE_ENGINE = "7 launches ran on the host engine and 0 on the device"
FIXTURE = ROOT / "tests" / "fixtures" / "version-1.clcap"
STEP = ["--batch", "--ex", "cl break kernel work item 5", "--ex", "run", "--ex", "next", "--ex", "p i + 100"]


@pytest.fixture
def program(build):
    return build(PROGRAMS / "every_object.c")


def assert_right(result, *messages):
    status = 67 if "not checked (" in result.stderr else 0
    assert (result.status, result.stdout) == (status, "ok\n"), result.stderr
    assert set(result.kinds) <= {"unsupported"} and "internal error" not in result.stderr, result.stderr
    for message in messages:
        assert message in result.stderr, result.stderr


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk"


@pytest.fixture
def full(build, disk):
    """The variables with which no file in `disk` can grow past `room` bytes."""
    library = build(PROGRAMS / "full_disk.c", "-shared", "-fPIC", libraries=(), name="libfull.so")
    return lambda room=0: {"LD_PRELOAD": library, "FULL_FOLDER": disk, "FULL_ROOM": room}


def test_a_full_disk_under_the_cache_and_the_temporary_folder(program, clgdb, disk, full):
    result = clgdb.run(program, options=["--cache-dir", disk], env={**full(), "TMPDIR": disk})
    assert_right(result, "6 launches ran on the host engine", "a binary that clgdb did not see being built")
    assert result.stderr.count(f"cannot write to {disk}/kernels: {NO_SPACE}") == 1
    assert f"cannot keep a binary's source in {disk}" in result.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--trace=disk/out", f"disk/out: {NO_SPACE}; the trace ends here"),
        ("--profile=disk/out", f"disk/out: {NO_SPACE}\n"),
        ("--log-file=disk/out", f"disk/out: {NO_SPACE}\nclgdb: no errors"),
        ("--capture=disk", f".clcap: {NO_SPACE}"),
    ],
)
def test_a_full_disk_under_an_output(option, message, program, clgdb, disk, full):
    assert_right(clgdb.run(program, options=[option], env=full(20)), message, ALL_ON_THE_ENGINE)
    assert [file.name for file in disk.iterdir()] in ([], ["out"])


def test_a_timeline_stays_whole_on_a_full_disk(program, clgdb, disk, full):
    assert_right(clgdb.run(program, options=["--profile=disk/out.json"], env=full(1000)), NO_SPACE)
    assert json.loads((disk / "out.json").read_text())["traceEvents"]


def test_a_report_keeps_whole_lines_on_a_full_disk(build, clgdb, disk, full):
    case = build(CASES / "rounded-up-range-writes-past-end.c")
    result = clgdb("run", "--report", disk / "r", "--", case, env=full(100))
    assert f"cannot write {disk}/r: {NO_SPACE}" in result.stderr and "[out-of-bounds" in result.stderr
    assert (result.status, read_report(disk / "r")) == (66, [])


def test_a_replay_is_stepped_with_a_full_cache(clgdb, disk, full):
    result = clgdb("replay", "--gdb", "--cache-dir", disk, *STEP, FIXTURE, env=full())
    assert "= 105" in result.stdout and NO_SPACE in result.stderr, result.stdout + result.stderr


@pytest.mark.parametrize(("locked", "message"), [("", " is read-only, so "), ("kernels", "are not kept")])
def test_a_read_only_cache(locked, message, program, clgdb, disk):
    (disk / locked).mkdir(exist_ok=True)
    (disk / locked).chmod(0o500)
    obeying = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    obeying += ["env", f"TMPDIR={disk.parent}"]
    result = clgdb.bare(*obeying, clgdb.program, "run", "--cache-dir", disk, "--", program)
    assert_right(result, "launches ran on the host engine")
    assert result.stderr.count(message) == 1
    result = clgdb.bare(*obeying, clgdb.program, "replay", "--cache-dir", disk, FIXTURE)
    assert "the results match" in result.stderr


DAMAGE = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    # Sources stay valid, and so does JSON, but they mean something else.
    "changed": lambda data: data.replace(b"+", b"-").replace(b"\x48\x89", b"\x0f\x0b"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache(damage, build, clgdb, disk):
    program, cache = build(PROGRAMS / "engine_queues.c"), ["--cache-dir", disk, "--check", "all,no-leak"]
    assert_right(clgdb.run(program, "save_binary", options=cache))
    assert "= 105" in clgdb("replay", "--gdb", *cache, *STEP, FIXTURE).stdout
    files = [file for file in disk.rglob("*") if file.is_file()]
    assert {file.relative_to(disk).parts[0] for file in files} >= {
        "binaries-2",
        "kernels",
        "replays",
        "runs-1",
    }
    for file in files:
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert_right(
        clgdb.run(program, "load_binary", options=cache),
        "in the cache is damaged",
        "1 launch ran on the device",
    )
    result = clgdb("replay", "--gdb", *cache, *STEP, "--ex", "continue", FIXTURE)
    assert "= 105" in result.stdout and "the results match" in result.stderr, result.stdout + result.stderr


@pytest.fixture
def broken_clang(tmp_path):
    """Makes a clang that runs a shell command instead, when its arguments match a pattern."""

    def make(pattern, instead):
        real, script = shutil.which("clang-15"), tmp_path / "clang"
        script.write_text(f'#!/bin/sh\ncase "$*" in {pattern}) {instead};; esac\nexec {real} "$@"\n')
        script.chmod(0o700)
        return ["--clang", script, "--cache-dir", tmp_path / "cache"]

    return make


@pytest.mark.parametrize(
    ("pattern", "instead", "message"),
    [
        ("--version", "kill -SEGV $$", "clang crashed (signal: 11 (SIGSEGV)"),
        ("*-H*", "kill -SEGV $$", "clang 15 crashed (signal: 11 (SIGSEGV)"),
        ("*-H*", "kill -KILL $PPID", "the engine's compiler crashed (signal: 9 (SIGKILL))"),
        ("*-H*", "exit", "clang does not find the same kernel in the source as the driver"),
        ("*-H*", "echo nonsense; exit", "the engine does not know this form of LLVM's IR"),
    ],
)
def test_a_clang_that_breaks_down(pattern, instead, message, program, clgdb, broken_clang):
    result = clgdb.run(program, options=broken_clang(pattern, instead))
    assert_right(result, message, "7 launches ran on the device")


def test_host_checks_tell_of_a_clang_that_crashes(program, clgdb, broken_clang):
    result = clgdb.run(program, options=["--check=host", *broken_clang("*-H*", "kill -SEGV $$")])
    assert_right(result)
    assert result.stderr.count("kernel arguments are checked without their types: clang 15 crashed") == 1


def test_a_clang_that_hangs_is_ended(build, clgdb, broken_clang, tmp_path):
    options = broken_clang("*-H*", f"exec 9>{tmp_path}/lock; flock 9; exec sleep 100")
    options += ["--compile-timeout=2", "--check=all,no-leak"]
    result = clgdb.run(build(PROGRAMS / "engine_queues.c"), "null_argument", options=options)
    assert_right(result, "the compiler did not finish within 2s (--compile-timeout)")
    assert clgdb.bare("flock", "--timeout", 30, tmp_path / "lock", "true").status == 0


def test_a_clang_that_is_gone(program, clgdb):
    result = clgdb.preloaded(program, env={"CLGDB_CHECK": "all", "CLGDB_CLANG": "/nowhere/clang"})
    assert (result.status, result.stdout, set(result.kinds)) == (0, "ok\n", {"unsupported"}), result.stderr
    assert "cannot run /nowhere/clang: No such file or directory" in result.stderr
    assert "7 launches were not checked" in result.stderr


def suite(name, *arguments, clgdb):
    result = clgdb.bare(
        sys.executable, ROOT / "suites" / name, "--clgdb", clgdb.program, *arguments, timeout=600
    )
    assert result.status == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.timeout(600)
def test_a_driver_that_fails_a_call(clgdb):
    assert int(suite("fail_each_call.py", "--sample=5", clgdb=clgdb).split()[0]) > 50


def test_valgrind_finds_nothing_in_a_checked_launch(clgdb, tmp_path):
    """The long form, with a driver, is suites/run_valgrind.py."""
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float16 *v, local float16 *kept) {\n"
        "    kept[get_local_id(0)] = v[get_global_id(0)];\n"
        "    barrier(CLK_LOCAL_MEM_FENCE);\n"
        "    v[get_global_id(0)] = kept[15 - get_local_id(0)] * 3 + 1;\n"
        "}\n"
    )
    (tmp_path / "k.sim").write_text("k.cl k 64 1 1 16 1 1 <size=4096 fill=2 dump> <size=1024>")
    memcheck = ["valgrind", "-q", "--error-exitcode=9"]
    result = clgdb.run(*memcheck, clgdb.program, "replay-here", "k.sim")
    assert (result.status, result.stdout.count(" = 7\n")) == (0, 1024), result.stderr
