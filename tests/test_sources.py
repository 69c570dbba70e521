"""A kernel's source is found in real programs: a failed build is blamed on the user's own line."""

import sys
from pathlib import Path

import pytest

from support.programs import marked_line

KERNEL = """kernel void fill(global int *out)
{
    out[get_global_id(0)] = undeclared; /* <-- here */
}
"""

HOST = """
#include "case.h"
#define STRINGIFY(...) #__VA_ARGS__
static char text[4096];
static const char *load(const char *name)
{
    FILE *file = fopen(name, "rb");
    fread(text, 1, sizeof text - 1, file);
    fclose(file);
    return text;
}
int main(int argc, char **argv)
{
    case_env e = case_open();
    const char *strings[] = {"#define UNUSED 1\\n",
SOURCE
    };
    e.program = clCreateProgramWithSource(e.context, 2, strings, NULL, NULL);
    clBuildProgram(e.program, 0, NULL, NULL, NULL, NULL);
    return case_close(&e, 0);
}
"""


def blamed(result):
    location = result.only("build-error")["location"]
    return Path(location["file"]), location["line"]


@pytest.mark.parametrize("driver", ["pocl", "oclgrind"])
@pytest.mark.parametrize(
    "literal",
    [f"STRINGIFY(\n{KERNEL})", "\n".join(f'"{line}"' for line in KERNEL.splitlines())],
    ids=["macro", "no-newlines"],
)
def test_text_in_the_host_file(clgdb, build, literal, driver):
    program = build.text(HOST.replace("SOURCE", literal))
    source = program.with_suffix(".c")
    assert blamed(clgdb.run(program, driver=driver)) == (source, marked_line(source))


def test_a_file_that_an_argument_names(clgdb, build, tmp_path_factory):
    file = tmp_path_factory.mktemp("elsewhere") / "é fill.cl"
    file.write_bytes(KERNEL.replace("\n", "\r\n").encode())
    assert blamed(clgdb.run(build.text(HOST.replace("SOURCE", "load(argv[1])")), file)) == (file, 3)


def test_a_file_that_the_binary_names_and_a_header_far_from_the_call(clgdb, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere") / ".hidden"
    folder.mkdir()
    (folder / "fill.cl").write_text(KERNEL)
    program = build.text(HOST.replace("SOURCE", f'load("{folder}/fill.cl")'))
    assert blamed(clgdb.run(program)) == (folder / "fill.cl", 3)

    (folder / "fill.h").write_text(f'static const char *fill = R"({KERNEL})";')
    program = build.text(HOST.replace("SOURCE", "fill"), "-include", folder / "fill.h")
    assert blamed(clgdb.run(program)) == (folder / "fill.h", 3)


def test_a_hidden_file_needs_the_source_path(clgdb, build):
    folder = clgdb.folder / ".kernels"
    folder.mkdir()
    text = KERNEL.replace("fill", "hidden")
    (folder / "fill.cl").write_text(text)
    program = build.text(HOST.replace("SOURCE", 'load(getenv("KERNEL"))'))
    env = {"KERNEL": folder / "fill.cl"}
    copy, line = blamed(clgdb.run(program, env=env))
    assert (copy.parent.name, line) == ("sources", marked_line(copy))
    assert blamed(clgdb.run(program, env=env, options=["--source-path", folder])) == (folder / "fill.cl", 3)


@pytest.mark.parametrize("python", [sys.executable, "/usr/bin/python3"])
def test_a_python_string(clgdb, python):
    script = clgdb.folder / "app.py"
    script.write_text(
        f'import pyopencl as cl\ncl.Program(cl.create_some_context(False), """\n{KERNEL}""").build()\n'
    )
    result = clgdb.run(python, script, options=["--check", "build-error"])
    assert blamed(result) == (script, marked_line(script))
