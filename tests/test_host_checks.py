"""api-error, build-error, invalid-handle, use-after-release, arg-mismatch and leak, beyond single cases."""

import json
import re
import subprocess
import sys

import pytest

from support.drivers import altered_pocl
from support.programs import CASES, PROGRAMS, marked_line

FAULTS = sorted((PROGRAMS / "faults").glob("*.c"))


@pytest.mark.needs_pocl  # Drivers differ in the faults that they refuse.
@pytest.mark.parametrize("source", FAULTS, ids=lambda source: source.stem)
def test_each_faulty_line_has_its_finding_and_no_other_line_has_one(source, build, clgdb):
    result = clgdb.run(build(source), options=["--check", "host,no-leak"])

    lines = enumerate(source.read_text().splitlines(), 1)
    marks = {
        number: mark.groups() for number, line in lines if (mark := re.search(r"\S // ([a-z-]+): (.*)", line))
    }
    found = {}
    for finding in result.findings:
        assert finding["location"]["file"] == str(source), finding
        kind = "note" if finding["severity"] == "note" else finding["kind"]
        line, text = finding["location"]["line"], json.dumps(finding)
        expected = marks.get(line, ("", "nothing"))[1]
        assert line not in found, finding
        found[line] = (kind, expected if expected in text else finding["message"])
    assert result.stdout.endswith("done\n"), result.stderr[-2000:]
    assert found == marks


def test_a_build_that_fails_after_its_call_has_returned_is_reported(build, clgdb):
    source, driver = PROGRAMS / "late_build.c", altered_pocl(build, "late_build_driver")
    assert clgdb.run(build(source), driver=driver).kinds == []
    finding = clgdb.run(build(source), "faulty", driver=driver).only("build-error")
    assert "undeclared identifier 'one'" in finding["message"]
    assert finding["location"]["line"] == marked_line(source)


BUILDS_A_FILE = """
    #include "case.h"
    int main(int count, char **arguments)
    {
        static char text[1 << 20];
        fread(text, 1, sizeof text - 1, fopen(arguments[1], "r"));
        const char *source = text;
        case_env e = case_open();
        e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, NULL);
        clBuildProgram(e.program, 0, NULL, "-I.", NULL, NULL);
        return case_close(&e, 0);
    }
"""


@pytest.mark.parametrize("driver", ["pocl", "oclgrind"])
def test_a_build_error_in_a_header_is_on_the_header_s_line(driver, build, clgdb, tmp_path):
    (tmp_path / "main.cl").write_text('#include "tools.h"\nkernel void k(void) {}\n')
    (tmp_path / "tools.h").write_text("// Tools.\nint one(void) { return won; }\n")
    finding = clgdb.run(build.text(BUILDS_A_FILE), "main.cl", driver=driver).only("build-error")
    assert finding["location"] == {"file": str(tmp_path / "tools.h"), "line": 2, "column": 24}
    assert finding["detail"].startswith("options: -I.\n")


def test_a_log_of_a_megabyte_is_kept_whole(build, clgdb, tmp_path):
    warnings = "".join(f"#warning number {number} {'x' * 400}\n" for number in range(2400))
    (tmp_path / "noisy.cl").write_text(f"{warnings}#error the end\n")
    finding = clgdb.run(build.text(BUILDS_A_FILE), "noisy.cl").only("build-error")
    assert (finding["location"]["line"], finding["message"]) == (2401, "program#1 failed to build: the end")
    assert len(finding["detail"]) > 1_000_000
    assert finding["detail"].count(f"{tmp_path}/noisy.cl:") == 2401


def test_leaks_of_one_line_are_one_finding_with_each_stack(build, clgdb):
    program = build.text("""
        #include "case.h"
        static void often(case_env *e) { for (int i = 0; i < 5; i++) case_buffer(e, 0, 1024, NULL); }
        static void once(case_env *e) { case_buffer(e, 0, 1024, NULL); }
        int main(void)
        {
            case_env e = case_open();
            once(&e);
            often(&e);
            return case_close(&e, 0);
        }
    """)
    result = clgdb.run(program)
    leak = result.only("leak")
    assert (leak["count"], leak["severity"], result.status) == (6, "warning", 0)
    assert leak["message"].startswith("6 buffers (6 KiB) were created here and never released")
    assert [stack[1]["function"] for stack in (leak["stack"], leak["related"][0]["stack"])] == [
        "often",
        "once",
    ]


def test_the_chosen_call_fails_and_that_is_no_error(build, clgdb):
    program = build.text("""
        #include "case.h"
        int main(void)
        {
            case_env e = case_open();
            for (int i = 0; i < 3; i++) {
                cl_int err;
                cl_mem buffer = clCreateBuffer(e.context, 0, 64, NULL, &err);
                printf("%d ", err);
                if (buffer)
                    clReleaseMemObject(buffer);
            }
            printf("%d ", clFlush(e.queue));
            return case_close(&e, 0);
        }
    """)
    faults = "clCreateBuffer:2=CL_MEM_OBJECT_ALLOCATION_FAILURE,clFlush,clFinish:7"
    for result in (
        clgdb.run(program, options=["--fail", faults]),
        clgdb.preloaded(program, env={"CLGDB_FAIL": faults}),
    ):
        assert (result.stdout, result.status, result.faults) == ("0 -4 0 -5 results ok\n", 0, [])
        assert (
            f"made call 2 of clCreateBuffer fail with CL_MEM_OBJECT_ALLOCATION_FAILURE at {program}.c:7"
            in result.stderr
        )
        assert "was to fail call 7 of clFinish, but the program made only 1" in result.stderr


def test_a_suppressed_fault_does_not_come_back_as_an_api_error(build, clgdb, tmp_path):
    (tmp_path / "known.toml").write_text('[[suppress]]\nkind = "use-after-release"\n')
    result = clgdb.run(build(CASES / "host/context-released-twice.c"), options=["--suppress", "known.toml"])
    assert (result.findings, result.status) == ([], 0)


def test_with_api_errors_alone_a_wrong_argument_has_its_reason(build, clgdb):
    result = clgdb.run(build(CASES / "host/size-t-set-as-int.c"), options=["--check", "api-error"])
    assert "parameter 0 of kernel count does not take 8 bytes" in result.only("api-error")["message"]


def test_a_java_host_gets_errors_instead_of_crashes(clgdb, tmp_path):
    classes = f"/usr/share/java/jna.jar:{tmp_path}"
    subprocess.run(["javac", "-cp", classes, "-d", tmp_path, PROGRAMS / "DoubleRelease.java"], check=True)
    result = clgdb.run("java", "-cp", classes, "DoubleRelease")
    assert (result.stdout.split(), result.status) == (["0", "-38", "-36", "0"], 66)
    assert result.kinds == ["use-after-release", "invalid-handle"]


@pytest.mark.parametrize("python", [sys.executable, "/usr/bin/python3"], ids=["wheel", "debian"])
def test_a_python_host_s_finding_is_on_its_own_line(python, clgdb, tmp_path):
    script = tmp_path / "größe 中.py"
    script.write_text(
        "import pyopencl as cl\n"
        "def read(queue, buffer):\n"
        "    cl.enqueue_copy(queue, bytearray(100), buffer)\n"
        "context = cl.Context(cl.get_platforms()[0].get_devices())\n"
        "read(cl.CommandQueue(context), cl.Buffer(context, 0, 64))\n"
    )
    finding = clgdb.run(python, script).only("api-error")
    assert finding["location"] == {"file": str(script), "line": 3}
    assert [(frame["function"], frame["line"]) for frame in finding["stack"]] == [
        ("read", 3),
        ("<module>", 5),
    ]
    assert finding["related"][0]["location"] == {"file": str(script), "line": 5}


def test_a_script_is_named_behind_a_deep_package_and_for_its_leak(clgdb, tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/deep.py").write_text(
        "import ctypes, pyopencl as cl\n"
        "def leak(depth):\n"
        "    if depth:\n"
        "        return leak(depth - 1)\n"
        "    buffer = cl.Buffer(cl.create_some_context(False), 0, 64)\n"
        "    ctypes.pythonapi.Py_IncRef(ctypes.py_object(buffer))\n"
    )
    (tmp_path / "app.py").write_text("import deep\ndeep.leak(20)\n")
    result = clgdb.run(sys.executable, "app.py", env={"PYTHONPATH": tmp_path / "site-packages"})
    assert result.only("leak")["location"]["line"] == 5
    assert f"{tmp_path}/app.py:2: warning: " in result.stderr
    assert f"  through leak at {tmp_path}/site-packages/deep.py:5, and 20 more in installed" in result.stderr


@pytest.mark.needs_pocl
def test_a_frequent_call_that_fails_reaches_the_driver_once_and_changes_nothing(build, clgdb):
    program, driver = build("tests/programs/refused_calls.c"), altered_pocl(build, "refusing_driver")
    result = clgdb.run(program, options=["--check", "all"], driver=driver)
    assert result.stdout == "set\n-59\ncreate\n-59\nretain\n-59\nrelease\n-59\nresults ok\n"
    calls = ["clSetKernelArg", "clCreateBuffer", "clRetainMemObject", "clReleaseMemObject"]
    assert [(fault["kind"], fault["call"]) for fault in result.faults] == [
        ("api-error", call) for call in calls
    ]
