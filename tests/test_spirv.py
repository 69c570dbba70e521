"""Kernels that come as SPIR-V or C++. They run on the virtual device, since PoCL 3.1 takes neither."""

import re
import subprocess

import pytest

from support.cases import all_cases, directives, is_about_kernels, options_of
from support.programs import PROGRAMS, marked_line, marked_lines
from support.stepping import LAUNCHER, output

KERNELS = PROGRAMS / "spirv.cl"
CPP_KERNELS = PROGRAMS / "spirv.clcpp"
AS_SPIRV = (str(PROGRAMS / "through_spirv.c"), "-Wl,--wrap=clCreateProgramWithSource")
SPAN = "namespace lib { template <class T> struct Span { T *at; T &operator[](int i) { return at[i]; } }; }"
CPP = "-cl-std=CLC++ -I."
SPECIALISED = """
long __attribute__((overloadable)) __spirv_SpecConstant(int id, long usual);
kernel void scale(global int *out) { long value = __spirv_SpecConstant(7, 5L); out[value / 100] = value; }
"""
# Clang folds the row's index away, and a vector's sign is in doubt without the source.
LOST_IN_SPIRV = {"constant-index-leaves-its-row", "signed-lane-overflows"}
CASES = [
    case
    for case in filter(is_about_kernels, all_cases())
    if case.stem not in LOST_IN_SPIRV and "system-svm" not in directives(case, "needs")
]


@pytest.fixture
def launch(build, clgdb, tmp_path):
    (tmp_path / "include/sycl").mkdir(parents=True)
    (tmp_path / "include/sycl/span.hpp").write_text(SPAN)

    def run(kernel, flags, *options, file=KERNELS):
        command = build(LAUNCHER, *AS_SPIRV), file, kernel, 16, 4
        return clgdb.run(*command, options=["--virtual", *options], env={"SPIRV_OPTIONS": flags})

    return run


@pytest.fixture
def module(tmp_path):
    """SPECIALISED as SPIR-V, with the mangled name that C++ would give it."""
    clang = "clang-15 -x cl - -S -o - -O2 -target spir64 -emit-llvm -Xclang -no-opaque-pointers"
    text = subprocess.run(clang.split(), input=SPECIALISED, text=True, capture_output=True, check=True).stdout
    (tmp_path / "k.ll").write_text(text.replace("@scale(", "@_ZTSZ4mainE5scale("))
    steps = "clang-15 -c -target spir64 -emit-llvm -Xclang -no-opaque-pointers k.ll", "llvm-spirv-15 k.bc"
    for step in steps:
        subprocess.run(step.split(), cwd=tmp_path, check=True)
    return tmp_path / "k.spv"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_a_case_gives_the_verdict_of_its_source(case, build, clgdb, tmp_path):
    standard = re.search(r"-cl-std=CL\d\.\d|$", case.read_text())[0]
    env = {"SPIRV_OPTIONS": f"-g -O0 {standard}"}
    result = clgdb.run(build(case, *AS_SPIRV), options=["--virtual", *options_of(case)], env=env)
    [kind] = directives(case, "expect")
    found = {(fault["kind"], fault["location"]["line"]) for fault in result.faults}
    lines = [] if kind == "none" else marked_lines(tmp_path / "kernel.cl")
    assert found == {(kind, line) for line in lines}, result.stderr
    assert lines or result.status == 0, result.stderr


@pytest.mark.parametrize("kernel", ["vectors", "tallies", "picks"])
def test_results_are_those_of_the_source_on_a_driver(launch, build, clgdb, kernel):
    expected = output(clgdb.bare(build(LAUNCHER), KERNELS, kernel, 16, 4).stdout)
    for flags in ["-g -O0", "-O2"]:
        result = launch(kernel, flags)
        verdict = (["unsupported"], 67) if flags == "-O2" else ([], 0)
        assert (output(result.stdout), result.kinds, result.status) == (expected, *verdict), result.stderr
        assert ("optimised SPIR-V hides" in result.stderr) == (flags == "-O2")
        assert flags != "-O2" or "no errors" not in result.stderr


def test_without_lines_a_finding_says_how_to_get_them(launch):
    fault = launch("overruns", "-O2", "--check", "out-of-bounds").only("out-of-bounds")
    assert "arg1[17]" in fault["message"] and "-g -O0" in fault["help"]
    assert (fault["kernel"]["name"], fault["location"]["line"]) == (
        "overruns",
        marked_line(LAUNCHER, "@enqueue"),
    )


def test_without_lines_a_division_by_zero_is_found(launch):
    assert launch("divides", "-O0").kinds == ["divide-by-zero"]


def test_a_failed_assertion_is_a_finding(launch):
    fault = launch("asserts", "-g -O0").only("assertion")
    assert fault["message"] == "the assertion `in[i] < 9` fails"
    assert (fault["location"]["line"], fault["count"]) == (marked_line(KERNELS, "@assert"), 7)


def test_groups_multiply_and_combine_bits(build, clgdb):
    result = clgdb.run(build(LAUNCHER), KERNELS, "folds", 4, 4, options=["--virtual"])
    assert output(result.stdout) == [24_07_1_1, 24_07_1_1, 24_07_1_2, 24_07_1_6], result.stderr


def test_a_fill_of_any_length_is_checked(launch):
    assert (
        "past the end" in launch("clears", "-O2", "--check", "out-of-bounds").only("out-of-bounds")["message"]
    )


def test_a_fault_in_a_librarys_header_is_on_the_users_line(launch):
    fault = launch("shifts", f"-g -O0 {CPP}", file=CPP_KERNELS).only("out-of-bounds")
    stack = [(frame["function"], frame["line"]) for frame in fault["kernel_stack"]]
    read, call = (marked_line(CPP_KERNELS, mark) for mark in ["@read", "@call"])
    assert stack == [("filters::Shifted::operator()", read), ("shifts", call)]


def test_cpp_for_opencl_is_checked_from_its_source(launch, build, clgdb):
    options = ["--virtual", "--build-options", CPP]
    result = clgdb.run(build(LAUNCHER), CPP_KERNELS, "shifts", 16, 4, options=options)
    assert result.only("out-of-bounds")["location"]["line"] == marked_line(CPP_KERNELS, "@read")
    assert output(result.stdout)[:14] == list(range(2, 16))


def test_cpp_is_stepped_over_a_librarys_header(launch, debug, build, tmp_path):
    env = {"SPIRV_OPTIONS": f"-g -O0 {CPP}", "CLGDB_VIRTUAL": "default"}
    session = debug(build(LAUNCHER, *AS_SPIRV), CPP_KERNELS, "shifts", 8, 4, env=env)
    session(f"cl break kernel.cl:{marked_line(CPP_KERNELS, '@read')} if at == 5")
    assert "work-item 5 of shifts" in session.run()
    session("step")
    assert session.where().line == marked_line(CPP_KERNELS, "@scale")
    assert (session.value("value"), session.value("this->offset")) == ("7", "2")


def test_constants_are_specialised_also_in_a_binary_and_a_capture(module, build, clgdb, tmp_path):
    command = build(PROGRAMS / "specialised.c"), module, "_ZTSZ4mainE5scale"
    assert clgdb.run(*command, options=["--virtual"]).stdout == "5\n5\nresults ok\n"
    result = clgdb.run(*command, -42, options=["--virtual", "--kernel", "main::*"])
    assert (result.stdout, result.engine_launches) == ("-42\n-42\nresults ok\n", 2), result.stderr
    result = clgdb.run(*command, 300, options=["--virtual", "--capture", tmp_path])
    assert result.kinds == ["unsupported", "out-of-bounds"] and "arg0[3]" in result.faults[1]["message"]
    replayed = clgdb("replay", min(tmp_path.glob("*.clcap")))
    assert "arg0[3]" in replayed.stderr and "main::scale" in replayed.stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda words: words[:20] + b"\x0a\0\x04\0SPV_NEW_one\0" + words[20:], "SPV_NEW_one"),
        (lambda words: words[:20] + b"\xff" * 40, "its SPIR-V cannot be read"),
    ],
    ids=["extension", "garbage"],
)
def test_a_module_that_cannot_be_read_names_the_cause(module, build, clgdb, damage, cause):
    module.write_bytes(damage(module.read_bytes()))
    result = clgdb.run(build(PROGRAMS / "specialised.c"), module, "any", options=["--virtual"])
    assert cause in result.stderr and result.status > 0, result.stderr


def test_doctor_names_the_translator_or_its_lack(clgdb):
    result = clgdb("doctor", env={"CLGDB_LLVM_SPIRV": "/missing/llvm-spirv"})
    assert re.search(r"spir-v +SPIR-V and SYCL kernels go unchecked: /missing/llvm-spirv", result.stdout)


def test_a_found_settings_file_cannot_name_the_translator(clgdb, tmp_path):
    (tmp_path / "clgdb.toml").write_text('llvm_spirv = "./mine"\n')
    assert "name a program to run" in clgdb.run("true").stderr
