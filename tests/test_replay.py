"""Launches are captured whole, and replayed with no application and no driver."""

import shutil
import zipfile

import pytest

from support.programs import CASES, PROGRAMS, ROOT, marked_line
from support.running import read_report

KERNEL = """#include "scale.h"
kernel void work(global float *out, global const float *in) {
    int i = get_global_id(0);
    out[i] = in[i] * SCALE + OFFSET;
}
"""
FIXTURE = ROOT / "tests" / "fixtures" / "version-1.clcap"
MATCH = "the results match those captured on "


@pytest.fixture
def replay(clgdb, tmp_path):
    def run(file, *options):
        report = tmp_path / "replay.jsonl"
        result = clgdb("replay", "--report", report, *options, file, env={"OCL_ICD_VENDORS": "/nowhere"})
        result.findings = read_report(report) if report.exists() else []
        return result

    return run


@pytest.fixture
def application(build, tmp_path):
    folder = tmp_path / "my app"
    (folder / "include").mkdir(parents=True)
    (folder / "include" / "scale.h").write_text("#define SCALE 3\n")
    (folder / "work.cl").write_text(KERNEL)
    return folder, [build(PROGRAMS / "on_device.c"), "work.cl", 64, "-I include -DOFFSET=1"]


def capture(clgdb, *command, options=("--check", "none"), **how):
    result = clgdb.run(*command, options=["--capture", clgdb.folder / "captures", *options], **how)
    return result, sorted((clgdb.folder / "captures").iterdir())


def test_a_capture_needs_no_clang_and_replays_once_the_sources_are_gone(application, clgdb, replay):
    folder, command = application
    result, [file] = capture(
        clgdb, *command, cwd=folder, options=["--check", "none", "--clang", "/bin/false"]
    )
    assert (result.kinds, result.stdout[:6]) == ([], "1 4 7\n")
    assert file.stat().st_mode & 0o077 == 0
    assert "1 launch ran on the device; 1 capture saved" in result.stderr
    shutil.rmtree(folder)
    result = replay(file)
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert MATCH in result.stderr


@pytest.mark.parametrize(("choice", "count"), [("--kernel=wrok", 0), ("--launch=2", 0), ("--kernel=w*", 1)])
def test_a_choice_of_no_launch_is_pointed_out(choice, count, application, clgdb):
    folder, command = application
    result, files = capture(clgdb, *command, cwd=folder, options=["--check=none", choice])
    assert (len(files), "no launch matched" in result.stderr) == (count, count == 0)


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["run", "--capture", FIXTURE, "--", "true"], f"cannot save captures in {FIXTURE}: File exists"),
        (["run", "--compare", "1e-3", "--", "true"], "`1e-3` was taken for the program"),
        (["replay", "--ex", "run", FIXTURE], "<--gdb|--lldb>"),
    ],
    ids=["folder", "value", "debugger"],
)
def test_a_mistaken_option_is_refused_at_the_start(words, why, clgdb):
    result = clgdb(*words)
    assert (result.status, why in result.stderr) == (2, True), result.stderr


@pytest.mark.needs_pocl  # Drivers differ in the options that they take.
@pytest.mark.parametrize(
    ("line", "options"),
    [
        ('/* why */ #include "real/scale.h"', "-I."),
        ('#include "empty/../real/scale.h"', "-I."),
        ('#include "outer.h"', "-I link"),
        ("#define S(x) #x\n#define NAMED(x) S(x.h)\n#include NAMED(scale)", "-I real"),
        ("#define S(x) #x\n#define TEXT(x) S(x)\n#include TEXT(FOLDER/scale.h)", "-D FOLDER={}/real"),
    ],
    ids=["after a comment", "by a detour", "through a link", "by a macro", "in a macro's folder"],
)
def test_an_include_is_captured(line, options, build, clgdb, replay, tmp_path):
    folder = tmp_path / "app"
    for name in ["empty", "real/inner"]:
        (folder / name).mkdir(parents=True)
    (folder / "link").symlink_to("real/inner")
    (folder / "real/inner/outer.h").write_text('#include "../scale.h"\n')
    (folder / "real/scale.h").write_text("#define SCALE 3\n#define OFFSET 1\n")
    (folder / "real/private.h").write_text("")
    (folder / "work.cl").write_text(KERNEL.replace('#include "scale.h"', line))
    command = [build(PROGRAMS / "on_device.c"), "work.cl", 64, options.format(folder)]
    result, [file] = capture(clgdb, *command, cwd=folder)
    assert result.stdout.startswith("1 4 7\n"), result.stderr
    assert b"private.h" not in zipfile.ZipFile(file).read("files.json")
    shutil.rmtree(folder)
    assert MATCH in replay(file).stderr


@pytest.mark.parametrize(
    "scenario",
    ["user_event", "sub_buffers", "null_argument", "shared_virtual_memory", "images", "compile_and_link"],
)
def test_every_kind_of_argument_is_captured(scenario, build, clgdb, replay):
    result, files = capture(clgdb, build(PROGRAMS / "engine_queues.c"), scenario)
    assert (result.stdout, result.kinds) == ("ok\n", [])
    result = replay(files[0] if scenario == "shared_virtual_memory" else files[-1])
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert MATCH in result.stderr


def test_a_replay_finds_what_was_uninitialised_at_the_capture(build, clgdb, replay):
    case = CASES / "accumulator-buffer-never-cleared.c"
    _, [file] = capture(clgdb, build(case))
    assert replay(file).only("uninitialized")["location"]["line"] == marked_line(case)


def test_a_version_1_capture_still_replays(replay):
    result = replay(FIXTURE)
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert "the results match those captured on" in result.stderr


def rewritten(file, name, change):
    with zipfile.ZipFile(FIXTURE) as original, zipfile.ZipFile(file, "w") as copy:
        for entry in original.namelist():
            copy.writestr(entry, (change if entry == name else bytes)(original.read(entry)))
    return file


def test_results_that_differ_are_reported(replay, tmp_path):
    result = replay(rewritten(tmp_path / "other.clcap", "memory/0.after", lambda data: bytes(4) + data[4:]))
    assert result.only("device-mismatch")["message"].startswith(
        "out[0] is 0 in the capture and 1 in the replay"
    )
    assert result.status == 66


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (b'"version": 1,', b'"version": 3,', "it is a version 3 capture"),
        (b'"size": 256', b'"size": 999999999999', "the limit is 8 GiB"),
        (b'"kernel": "work"', b'"kernel": "other"', "its program has no kernel `other`"),
    ],
)
def test_a_capture_that_cannot_run_is_refused_with_the_cause(old, new, why, replay, tmp_path):
    result = replay(rewritten(tmp_path / "bad.clcap", "capture.json", lambda text: text.replace(old, new)))
    assert result.status == 2
    assert why in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(("size", "why"), [(0, "it is not a capture"), (900, "it is truncated or damaged")])
def test_a_truncated_capture_is_refused(size, why, replay, tmp_path):
    (tmp_path / "cut.clcap").write_bytes(FIXTURE.read_bytes()[:size])
    result = replay("cut.clcap")
    assert (result.status, result.stderr) == (2, f"clgdb: error: cannot replay cut.clcap: {why}\n")


def test_a_kill_while_writing_leaves_no_file_under_the_final_name(application, clgdb):
    folder, command = application
    # The kernel ends a process that writes past this limit.
    limited = ["prlimit", "--fsize=1500", *command]
    clgdb.bare(*command, cwd=folder)
    result = clgdb("run", "--check", "none", "--capture", "captures", "--", *limited, cwd=folder)
    assert result.status != 0
    assert not list(folder.glob("captures/*.clcap"))


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_replay_is_stepped(debugger, clgdb):
    commands = ["cl break kernel work item 5", "run", "next", "p i + 100", "cl read work.in 5..7", "continue"]
    options = [word for command in commands for word in ("--ex", command)]
    result = clgdb("replay", f"--{debugger}", "--batch", *options, FIXTURE)
    output = result.stdout + result.stderr
    assert "work-item 5 of work" in output and "= 105" in output, output
    assert "buffer#2" in output
    assert "the results match" in output


def test_cl_capture_saves_the_launch_at_hand_or_the_next(application, debug, replay, tmp_path):
    folder, command = application
    session = debug(*command, cwd=folder)
    session("cl break call clEnqueueNDRangeKernel")
    session("cl break kernel work item 9")
    session.run()
    assert "The next launch will be saved" in session(f"cl capture {tmp_path}/next.clcap")
    session.resume()
    assert "Saved this launch" in session(f"cl capture {tmp_path}/this.clcap")
    session.run_to_end()
    assert "the results match those captured on the engine" in replay("next.clcap").stderr
    assert "no results to compare" in replay("this.clcap").stderr


SIM_KERNEL = """
kernel void mix(global float *f, global char *c, global int *i, global double *d, global ulong *l,
                constant short *s, global int *none, local int *shared, float4 v) {
    size_t me = get_global_id(0);
    shared[get_local_id(0)] = s[me];
    barrier(CLK_LOCAL_MEM_FENCE);
    i[me] = shared[1 - get_local_id(0)] - (none == 0);
    f[me] *= v.y;
}
"""
SIM = """# every way to give a value
mix.cl
mix
4 1 1
2 1 1
<size=32 dump> 0.1 2 -3.5 1e10
    123456789 0.00001234567 100000 -0.0 # the rest
<size=2 ro dump> 127 -5
<size=16 dump hex noinit wo>
<size=24 dump range=0.5:0.25:1>
<size=8 uint dump hex fill=ff>
<size=8 range=3:-1:0>
<null>
<size=8>
<size=16 fill=1.5> 7
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_sim_file_dumps_what_oclgrind_dumps(ending, clgdb, replay, tmp_path):
    (tmp_path / "mix.cl").write_text(SIM_KERNEL)
    (tmp_path / "plain.sim").write_text(SIM)
    (tmp_path / "mix.sim").write_text(SIM, newline=ending)
    result = replay("mix.sim")
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert "mix.sim:15: `7` comes after the kernel's last argument, and is ignored" in result.stderr
    assert "  i[2] = 0xffffffff\n" in result.stdout
    assert result.stdout == clgdb.bare("oclgrind-kernel", "plain.sim").stdout
