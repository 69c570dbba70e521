"""clgdb sees each call once, however the program reaches OpenCL, and says so when it sees none."""

import re
import sys
from pathlib import Path

import pytest

from support.drivers import POCL_ICD_FILE
from support.programs import PROGRAMS, marked_line

ONE_ERROR = PROGRAMS / "one_error.c"
POCL = POCL_ICD_FILE.read_text().strip()


def dispatch_table():
    """The functions of the Khronos dispatch table, in order."""
    header = Path("/usr/include/CL/cl_icd.h").read_text()
    names = re.findall(r"\b(cl[A-Z]\w+);", header[header.index("struct _cl_icd_dispatch") :])
    return list(dict.fromkeys(names))[:149]


def assert_saw_the_error_once(result):
    finding = result.only("api-error")
    assert (finding["call"], finding["code"], finding["count"]) == ("clCreateBuffer", -61, 1)
    assert finding["location"] == {"file": str(ONE_ERROR), "line": marked_line(ONE_ERROR)}
    assert [frame["function"] for frame in finding["stack"]] == ["main"]
    assert result.stdout == "-61\n"


@pytest.fixture(scope="module")
def plain_loader(build):
    forwards = "".join(f"FORWARD({name}, {slot})" for slot, name in enumerate(dispatch_table()) if slot > 0)
    flags = [
        "-shared",
        "-fPIC",
        "-Wl,-soname,libOpenCL.so.1",
        f'-DDRIVER="{POCL}"',
        f"-DENTRY_POINTS={forwards}",
    ]
    return build(PROGRAMS / "plain_loader.c", *flags, libraries=(), name="libOpenCL.so.1")


def opening(build, name):
    return build(ONE_ERROR, f'-DOPEN="{name}"', libraries=())


@pytest.mark.parametrize("flags", [[], ["-O2"], ["-fno-plt", "-Wl,-z,now"], ["-fsanitize=address"]], ids=str)
def test_a_linked_program(flags, build, clgdb):
    assert_saw_the_error_once(clgdb.run(build(ONE_ERROR, *flags), env={"ASAN_OPTIONS": "detect_leaks=0"}))


@pytest.mark.parametrize(
    "name", ["libOpenCL.so", "libOpenCL.so.1", "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1"]
)
def test_a_program_that_uses_dlopen(name, build, clgdb):
    assert_saw_the_error_once(clgdb.run(opening(build, name)))


def test_a_program_linked_to_a_loader_without_layers(plain_loader, build, clgdb):
    program = build(ONE_ERROR, f"-Wl,-rpath,{plain_loader.parent}", libraries=(plain_loader,))
    assert_saw_the_error_once(clgdb.run(program))


def test_a_program_that_opens_a_loader_without_layers(plain_loader, build, clgdb):
    assert_saw_the_error_once(clgdb.run(opening(build, plain_loader)))


def test_the_layer_alone(build, clgdb):
    layer_only = {"LD_PRELOAD": None, "OPENCL_LAYERS": clgdb.library, "CLGDB_CHECK": "host"}
    assert_saw_the_error_once(clgdb.preloaded(build(ONE_ERROR), env=layer_only))


def test_under_the_oclgrind_command(build, clgdb):
    result = clgdb.bare("oclgrind", clgdb.program, "run", "--", build(ONE_ERROR))
    assert f"one_error.c:{marked_line(ONE_ERROR)}: error: clCreateBuffer" in result.stderr
    assert result.stdout == "-61\n"


@pytest.mark.parametrize("python", [sys.executable, "/usr/bin/python3"], ids=["wheel", "debian"])
def test_pyopencl(python, clgdb, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import pyopencl as cl\n"
        "context = cl.create_some_context(interactive=False)\n"
        "try:\n"
        "    cl.Buffer(context, cl.mem_flags.READ_WRITE, 0)\n"
        "except cl.Error as error:\n"
        "    print(error.code)\n"
    )
    result = clgdb.run(python, script)
    finding = result.only("api-error")
    assert (finding["call"], finding["count"], result.stdout) == ("clCreateBuffer", 1, "-61\n")


def test_every_entry_point_is_seen(build, clgdb, tmp_path):
    names = [name for name in dispatch_table() if "D3D" not in name and "DX9" not in name]
    calls = "".join(f'    call(loader, "{name}");\n' for name in names)
    program = build.text(
        "#include <dlfcn.h>\n"
        "static void call(void *loader, const char *name) {\n"
        "    ((long (*)())dlsym(loader, name))(0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L);\n"
        "}\n"
        f"int main(void) {{\n    void *loader = RTLD_DEFAULT;\n{calls}}}\n",
        "-D_GNU_SOURCE",
    )
    trace = tmp_path / "trace.txt"
    clgdb.run(program, options=["--check", "none", f"--trace={trace}"])
    assert list(dict.fromkeys(re.findall(r"\b(cl[A-Z]\w+)\(", trace.read_text()))) == names


def test_an_extension_function_from_the_address_look_up(build, clgdb):
    program = build.text(
        """
        #include "case.h"
        int main(void) {
            case_env e = case_open();
            cl_platform_id platform;
            clGetPlatformIDs(1, &platform, NULL);
            cl_int (*retain)(cl_device_id) =
                clGetExtensionFunctionAddressForPlatform(platform, "clRetainDeviceEXT");
            printf("%d\\n", retain((cl_device_id)e.context));
            return case_close(&e, 0);
        }
        """
    )
    result = clgdb.run(program)
    assert result.only("invalid-handle")["call"] == "clRetainDeviceEXT"
    assert result.stdout.startswith("-33\n")


def test_a_program_that_goes_straight_to_the_driver_is_named(build, clgdb):
    program = build.text(f'#include <dlfcn.h>\nint main(void) {{ return !dlopen("{POCL}", RTLD_NOW); }}')
    result = clgdb.run(program)
    assert "clgdb was not attached" in result.stderr
    assert "libpocl" in result.stderr


def test_dlsym_still_finds_what_comes_next(build, clgdb):
    program = build.text(
        """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int puts(const char *text) { return ((int (*)(const char *))dlsym(RTLD_NEXT, "puts"))("next"); }
        int main(void) {
            void *libc = dlopen("libc.so.6", RTLD_NOW);
            puts("own");
            return !dlsym(libc, "close") || dlerror() || dlsym(libc, "clMissing") || !dlerror();
        }
        """,
        "-fno-builtin",
    )
    result = clgdb.run(program)
    assert (result.status, result.stdout) == (0, "next\n")
