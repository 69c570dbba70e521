"""Report files: one for each process or rank, suppressions, and `clgdb report`."""

import json
import sys

import pytest

from support.programs import CASES, PROGRAMS, ROOT, marked_line
from support.running import read_report
from support.stepping import LAUNCHER

SOURCE = PROGRAMS / "ends_as_told.c"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated", "-n", "3"]


@pytest.fixture
def faulty(build):
    return build(SOURCE)


@pytest.mark.parametrize("pattern", ["r0.jsonl", "r%r.jsonl"])
def test_a_clean_run_leaves_an_empty_report(clgdb, faulty, pattern):
    for command in [[faulty, "clean"], ["true"]]:
        clgdb("run", "--report", pattern, "--", faulty)
        assert len(read_report(clgdb.folder / "r0.jsonl")) == 1
        clgdb("run", "--report", pattern, "--", *command)
        assert (clgdb.folder / "r0.jsonl").read_text() == ""


def test_each_process_can_have_its_own_report(clgdb, faulty):
    clgdb("run", "--report", "%p.jsonl", "--", "sh", "-c", f"{faulty}; {faulty}; true")
    pids = {file.stem: [str(found["pid"]) for found in read_report(file)] for file in clgdb.folder.iterdir()}
    assert len(pids) == 2
    assert all(found == [name] for name, found in pids.items())


@pytest.mark.parametrize("is_inside", [True, False])
def test_the_reports_of_mpi_ranks_merge(clgdb, faulty, is_inside):
    run = [clgdb.program, "run", "--error-exitcode=0", "--report", "rank-%r.jsonl", "--"]
    result = clgdb.bare(*([*MPIRUN, *run] if is_inside else [*run, *MPIRUN]), faulty)
    assert (result.status, result.stdout) == (0, "done\n" * 3), result.stderr
    files = [f"rank-{rank}.jsonl" for rank in range(3)]
    findings = map(json.loads, clgdb("report", "--format", "jsonl", *files).stdout.splitlines())
    errors = [finding for finding in findings if finding["severity"] == "error"]
    assert [(error["kind"], error["count"]) for error in errors] == [("api-error", 3)]


def test_a_report_as_text_and_as_sarif(clgdb, faulty):
    report = clgdb.folder / "r.jsonl"
    live = clgdb("run", "--report", report, "--", faulty).stderr
    text = clgdb("report", report).stdout
    assert text.startswith(f"{SOURCE}:{marked_line(SOURCE)}")
    assert text.splitlines()[:2] == live.splitlines()[:2]
    assert text.endswith("1 error, 0 warnings and 0 notes in 1 file\n")

    [run] = json.loads(clgdb("report", "--format", "sarif", report, cwd=ROOT).stdout)["runs"]
    [result] = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], result["level"]) == ("api-error", "error")
    assert place["artifactLocation"]["uri"] == "tests/programs/ends_as_told.c"
    assert place["region"]["startLine"] == marked_line(SOURCE)


def test_a_suppressed_finding_is_only_counted(clgdb, faulty):
    (clgdb.folder / "known.toml").write_text('[[suppress]]\nfile = "ends_*.c"\nfunction = "clGetDeviceIDs"\n')
    result = clgdb.run(faulty, options=["--suppress", "known.toml"])
    assert (result.status, result.findings) == (0, [])
    assert result.stderr == "clgdb: no errors (1 suppressed); no kernel was launched\n"

    clgdb("run", "--report", "r.jsonl", "--", faulty)
    assert clgdb("report", "--suppress", "known.toml", "--format", "jsonl", "r.jsonl").stdout == ""


def generate_suppressions(clgdb, *command, options=()):
    assert clgdb("run", "--report", "old.jsonl", *options, "--", *command).status == 66
    (clgdb.folder / "known.toml").write_text(clgdb("report", "--format", "suppressions", "old.jsonl").stdout)


@pytest.mark.parametrize("place", ["engine", "device"])
def test_generated_suppressions_survive_edits_and_let_a_new_fault_fail(clgdb, build, place):
    old = (CASES / "rounded-up-range-writes-past-end.c").read_text()
    [faulty_line] = [line for line in old.splitlines(keepends=True) if "<-- here" in line]
    moved = "// Two\n// more lines.\n" + old.replace(faulty_line, f'"\\n"\n\t{faulty_line}')
    copied = old.replace(faulty_line, f'{faulty_line}"barrier(CLK_GLOBAL_MEM_FENCE);\\n"\n{faulty_line}')
    options = ["--on", place, "--check", "out-of-bounds"]
    generate_suppressions(clgdb, build.text(old), options=options)

    options += ["--suppress", "known.toml"]
    assert "no errors (1 suppressed)" in clgdb.run(build.text(moved), options=options).stderr
    result = clgdb.run(build.text(copied), options=options)
    assert (result.status, result.kinds) == (66, ["out-of-bounds"])


GROWING = """int sign_of(int x) { if (x > 0) return 1; return 0; }
kernel void k(global int *out, global int *in)
{
    int id = get_global_id(0), first, second = 0, to = id;
    out[to] = in[id + 2];
    out[id] = sign_of(first) + sign_of(second);
}
"""


@pytest.mark.parametrize("place", ["engine", "device"])
@pytest.mark.parametrize(
    ("edit", "found"),
    [
        (("to = id", "to = id + 8"), ("out-of-bounds", "out")),
        (("second = 0", "second"), ("uninitialized", "second")),
    ],
)
def test_a_suppressed_fault_hides_none_of_another_variable(clgdb, build, place, edit, found):
    (clgdb.folder / "k.cl").write_text(GROWING)
    command, options = [build(LAUNCHER), "k.cl", "k", "8", "8"], ["--on", place, "--engine-budget", "1000"]
    generate_suppressions(clgdb, *command, options=options)
    (clgdb.folder / "k.cl").write_text(GROWING.replace(*edit))
    result = clgdb.run(*command, options=[*options, "--suppress", "known.toml"])
    assert [(it["kind"], it["variable"]) for it in result.faults] == [found]


@pytest.mark.needs_pocl
@pytest.mark.parametrize("flags", ["-g", "-g0"])
def test_generated_suppressions_accept_every_finding_of_their_report(clgdb, build, flags):
    program, options = build(PROGRAMS / "faults" / "handles.c", flags), ["--check", "host"]
    generate_suppressions(clgdb, program, options=options)
    result = clgdb.run(program, options=[*options, "--suppress", "known.toml"])
    assert (result.status, result.faults) == (0, [])


def test_a_file_that_is_no_report_is_named(clgdb):
    for file, message in [("missing", "cannot read missing"), (SOURCE, ":1: this is not a finding")]:
        result = clgdb("report", file)
        assert (result.status, result.stdout) == (2, "")
        assert message in result.stderr


LIBRARY_USER = """import pyopencl as cl, pyopencl.array
queue = cl.CommandQueue(cl.create_some_context(False))
ones = cl.array.zeros(queue, 8, "int32")
(cl.array.empty_like(ones) + ones).get()
"""


@pytest.mark.needs_pocl
def test_a_suppressed_fault_in_a_library_hides_none_of_another_caller(clgdb):
    script, options = clgdb.folder / "app.py", ["--check", "uninitialized"]
    script.write_text(LIBRARY_USER)
    generate_suppressions(clgdb, sys.executable, script, options=options)
    options += ["--suppress", "known.toml"]
    script.write_text("\n" + LIBRARY_USER)
    assert clgdb.run(sys.executable, script, options=options).status == 0
    script.write_text(LIBRARY_USER + LIBRARY_USER.splitlines()[-1])
    finding = clgdb.run(sys.executable, script, options=options).only("uninitialized")
    assert [it["line"] for it in finding["stack"] if it.get("file") == str(script)] == [5]
