"""A run is recorded, compared with another, replayed and cut down."""

import json
import re
import sys

import pytest

from support.drivers import altered_pocl
from support.pipeline import HOST, KERNELS, copy_kernels, kernel_line
from support.programs import ROOT
from support.stepping import LAUNCHER

FIXTURE = ROOT / "tests" / "fixtures" / "version-1.clrec"


@pytest.fixture
def record(build, clgdb, tmp_path):
    def run(name, *words, kernels=KERNELS, options=(), **how):
        options = ["--check", "none", "--record", name, *options]
        result = clgdb.run(build(HOST), kernels, *(words or [2]), options=options, **how)
        assert result.status == 0, result.stderr
        return tmp_path / name

    return run


@pytest.fixture
def diff(clgdb):
    def run(*words):
        result = clgdb("diff", "--json", *words)
        found = json.loads(result.stdout)
        assert result.status == (0 if found["agree"] else 1)
        return found

    return run


@pytest.fixture
def launch(build, tmp_path):
    def command(source, *sizes):
        (tmp_path / "work.cl").write_text(
            f"kernel void work(global int *out, global int *in) {{\n{source}\n}}\n"
        )
        return [build(LAUNCHER), tmp_path / "work.cl", "work", *(sizes or (64, 8))]

    return command


def test_runs_on_two_drivers_agree_and_replay(record, diff, clgdb):
    one, other = record("a"), record("b é", driver="rusticl")
    found = diff(one, other)
    assert (found["agree"], found["compared"]) == (True, 7)
    replayed = clgdb("replay", other, env={"OCL_ICD_VENDORS": "/nowhere"})
    assert replayed.status == 0 and "4 of 4 launches match" in replayed.stderr


def test_a_version_1_recording_opens_whole(record, diff):
    assert diff(FIXTURE, record("now", 2))["agree"]
    assert diff(FIXTURE, record("now", 3))["earlier"][-1] == "the argument factor: 2 in A and 3 in B"


@pytest.mark.parametrize(
    ("old", "new", "label", "names", "values"),
    [
        ("(own + k)", "(own + 2 * k)", "at", ["at", "at"], ["1", "2"]),
        ("k < 3", "k < 4", "loop", [None, None], ["false", "true"]),
        ("(i / 8, i % 8)", "(i % 8, i / 8)", "picked", ["out[1]", "out[1]"], ["54", "12"]),
        (
            "    out[i] = value;",
            "    value += i == 9;\n    out[i] = value;",
            "scaled",
            [None, "value"],
            [None, "19"],
        ),
    ],
)
def test_a_wrong_line_is_found_past_an_extra_launch(old, new, label, names, values, record, diff, tmp_path):
    changed = record(
        "b", 2, "extra" if label != "scaled" else "", kernels=copy_kernels(tmp_path / "b.cl", old, new)
    )
    found = diff(record("a"), changed)
    divergence = found["divergence"]
    assert divergence["lines"][1]["location"]["line"] == kernel_line(label)
    assert (divergence["names"], divergence["values"]) == (names, values)
    assert [it["title"] for it in found["extra"][1]] == ["launch 1 of scale"] * (label != "scaled")


def test_tolerances_cover_floats_and_integers(record, diff, clgdb, launch):
    one, other = record("a", 2), record("b", 2.00001)
    assert diff(one, other)["agree"] and not diff(one, other, "--tolerance", 0)["agree"]
    for name, more in [("c", 0), ("d", 1)]:
        clgdb.run(*launch(f"out[get_global_id(0)] = 1000000 + {more};"), options=["--record", name])
    assert diff("c", "d")["results"][0]["first"] == {"name": "out[0]", "values": ["1000000", "1000001"]}
    assert diff("c", "d", "--absolute", 1)["agree"]


def test_the_order_of_atomics_is_named(diff, clgdb, launch):
    # A local size of its own gives each run another order.
    source = """size_t at = atomic_inc(out + 16);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[at] = get_global_id(0) + 4 * get_global_id(1);"""
    for name, local in [("a", "4,1"), ("b", "1,4")]:
        command = launch(source, "4,4", local)
        clgdb.run(*command, options=["--record", name, "--check", "none", "--engine", "--threads", 1])
    assert "order of atomic operations" in diff("a", "b")["notes"][-1]


def test_a_recording_that_is_cut_short_opens_and_never_passes_for_whole(record, diff, clgdb):
    whole, crashed = record("a"), record("b", 2, "crash")
    limited = record("c", options=["--record-size", "9K"])
    assert (limited / "1.clrec").stat().st_size <= 9 << 10
    for cut, why in [(crashed, "was killed"), (limited, "limit of 9 KiB")]:
        found = diff(whole, cut)
        assert (found["agree"], found["commands"]) == (False, None) and why in found["notes"][-1]
    assert "2 of 2 launches match" in clgdb("replay", crashed).stderr


def test_a_replay_takes_the_edited_file_only_when_asked(record, clgdb, tmp_path):
    recording = record("a", kernels=copy_kernels(tmp_path / "k.cl"))
    copy_kernels(tmp_path / "k.cl", "* factor", "+ factor")
    assert "1 of 1 launch match" in clgdb("replay", recording, "--kernel", "scale").stderr
    edited = clgdb("replay", "--edited", recording, "--kernel", "scale")
    assert edited.status == 0 and "out[0] is 0 in the capture and 2 in the replay" in edited.stderr


@pytest.mark.parametrize("is_intels", [False, True])
def test_a_dumped_source_can_be_replaced(is_intels, build, clgdb, tmp_path):
    def run(options, variables):
        how = {"env": {"CLI_DumpDir": "dump", **variables}} if is_intels else {"options": options}
        return clgdb.run(build(HOST), KERNELS, 2, **how).stdout

    assert "output: 6 54 108" in run(["--dump", "dump"], {"CLI_DumpProgramSource": 1})
    [source] = (tmp_path / "dump").glob("scale-*.cl")
    assert source.with_name(f"{source.stem}-0.bin").stat().st_size > 0
    (tmp_path / "dump" / "Inject").mkdir()
    copy_kernels(tmp_path / "dump" / "Inject" / source.name, "* factor", "* FACTOR")
    variables = {"CLI_InjectProgramSource": 1, "CLI_AppendBuildOptions": "-DFACTOR=4"}
    assert "output: 12 108 216" in run(
        ["--replace", "dump/Inject", "--build-options", "-DFACTOR=4"], variables
    )


MISCOMPILED = """int i = get_global_id(0);
int unused = in[i] + 3;
int product = mul24(in[i], 7);
if (unused > 1000) {
    product = 0;
}
out[i] = product + 1;"""


@pytest.mark.needs_pocl
@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        (MISCOMPILED, 4, ["clean", "vanishes with optimisation off", "product becomes 36 on the device"]),
        (
            "int i = get_global_id(0), made = i;\n//device made++;\nout[i] = made;",
            4,
            ["stays", "vanishes when"],
        ),
        (
            "int i = get_global_id(0);\nout[i] = in[i] / (i - i) | 1;\n//device out[i] = 8;",
            3,
            ["fault of its own"],
        ),
    ],
    ids=["miscompiled", "shy", "faulty"],
)
def test_a_mismatch_is_blamed_on_a_line(source, line, words, launch, build, clgdb):
    options = ["--compare", "--check", "none"]
    result = clgdb.run(*launch(source), options=options, driver=altered_pocl(build, "miscompiling_driver"))
    finding = result.only("device-mismatch")
    assert all(word in finding["detail"] for word in words), finding["detail"]
    assert [it["location"]["line"] for it in finding["related"] if "to look at" in it["label"]] == [line]


def shrunk(clgdb, build, command, **how):
    clgdb.run(*command, options=["--capture", "captures", "--check", "none", "--engine"], **how)
    [capture] = (clgdb.folder / "captures").iterdir()
    result = clgdb("shrink", capture, "-o", "small", **how)
    assert result.status == 0, result.stderr
    text = (clgdb.folder / "small" / "reproducer.c").read_text()
    return result.stdout, text, build.text(text)


@pytest.mark.needs_pocl
def test_a_mismatch_is_cut_down_to_a_program_that_tells_the_drivers_apart(launch, build, clgdb):
    driver = altered_pocl(build, "miscompiling_driver")
    told, text, program = shrunk(clgdb, build, launch(MISCOMPILED, 16, 8), driver=driver)
    assert "to 1 work-item" in told and "mul24" in text and "unused" not in text
    assert [clgdb.bare(program, driver=driver).status, clgdb.bare(program).status] == [1, 0]


def test_a_finding_is_cut_down_with_no_new_fault(launch, build, clgdb):
    source = (
        "int i = get_global_id(0);\nint at = in[i];\nout[i] = 1;\nif (i == 37)\n    out[i] = in[at + 28];"
    )
    told, text, program = shrunk(clgdb, build, launch(source))
    assert "to 1 work-item" in told and "out[i] = 1;" not in text
    assert re.search(r"\bin\[65\]", clgdb.run(program).only("out-of-bounds")["message"])


DOWNLOADS = """
#include "case.h"
int main(int argc, char **argv) {
    int data[8] = {0}, variant = atoi(argv[2]);
    size_t size = 8;
    case_env e = case_open();
    case_build(&e, "kernel void add(global int *p) { p[get_global_id(0)]++; }", "add");
    cl_mem buffers[] = {case_buffer(&e, 0, sizeof data, data), case_buffer(&e, 0, sizeof data, data)};
    CHECK(clSetKernelArg(e.kernel, 0, sizeof(cl_mem), buffers));
    #define IS(name) (variant && !strcmp(argv[1], name))
    for (int turn = 0; turn <= IS("twice"); turn++)
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
    size = IS("short") ? 4 : 32;
    CHECK(clEnqueueReadBuffer(e.queue, buffers[IS("other")], CL_FALSE, 0, size, data, 0, NULL, NULL));
    return clFinish(e.queue);
}
"""


@pytest.mark.parametrize("change", ["none", "twice", "other", "short"])
def test_a_download_without_data_agrees_only_if_it_reads_the_same(change, build, clgdb, diff):
    for variant in (0, 1):
        clgdb.run(build.text(DOWNLOADS), change, variant, options=["--check", "none", "--record", variant])
    assert diff(0, 1)["agree"] == (change == "none")


CACHING = """
import os, numpy, pyopencl as cl
context = cl.create_some_context(False)
if not os.path.exists("cached"):
    source = "kernel void fill(global int *out) { *out = 1; }"
    open("cached", "wb").write(cl.Program(context, source).build().binaries[0])
program = cl.Program(context, context.devices, [open("cached", "rb").read()]).build()
queue, out, got = cl.CommandQueue(context), cl.Buffer(context, 1, 4), numpy.zeros(1, "i4")
program.fill(queue, (1,), None, out)
cl.enqueue_copy(queue, got, out)
print(got[0])
"""


def test_the_source_of_a_cached_binary_is_dumped_and_replaced(clgdb, tmp_path):
    def run(*options):
        return clgdb.run(sys.executable, "-c", CACHING, options=options).stdout

    assert [run(), run("--dump", "kernels")] == ["1\n", "1\n"]
    [source] = (tmp_path / "kernels").glob("fill-*.cl")
    source.write_text(source.read_text().replace("= 1", "= 2"))
    assert run("--replace", "kernels", "--check", "none") == "2\n"


PIXELS = """
import sys, numpy, pyopencl as cl
context = cl.create_some_context(False)
queue, format = cl.CommandQueue(context), cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.SIGNED_INT32)
picture = cl.create_image(context, cl.mem_flags.READ_WRITE, format, (8, 2))
shared = cl.SVM(cl.csvm_empty(context, 8, numpy.int32))
cl.enqueue_copy(queue, shared, numpy.arange(8, dtype="i4"))
source = \"""kernel void paint(write_only image2d_t picture, global const int *in) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int product = mul24(in[at.x], 7);
    write_imagei(picture, at, (int4)(product + at.y));
}\"""
cl.Program(context, source).build().paint(queue, (8, 2), (4, 1), picture, shared)
cl.enqueue_copy(queue, numpy.zeros(32, "i4"), picture, origin=(0, int(sys.argv[1])), region=(8, 1))
"""


def test_a_download_of_other_pixels_differs(clgdb, diff):
    for name, row in [("a", 0), ("b", 0), ("c", 1)]:
        clgdb.run(sys.executable, "-c", PIXELS, row, options=["--check", "none", "--record", name])
    assert diff("a", "b")["agree"]
    assert diff("a", "c")["commands"][0]["title"] == "clEnqueueReadImage"


@pytest.mark.needs_pocl
def test_a_mismatch_from_shared_memory_to_an_image_is_blamed_and_cut_down(build, clgdb):
    command, driver = [sys.executable, "-c", PIXELS, 0], altered_pocl(build, "miscompiling_driver")
    result = clgdb.run(*command, options=["--compare", "--check", "none"], driver=driver)
    assert "product becomes 36 on the device" in result.only("device-mismatch")["detail"]
    _, _, program = shrunk(clgdb, build, command, driver=driver)
    assert [clgdb.bare(program, driver=driver).status, clgdb.bare(program).status] == [1, 0]
