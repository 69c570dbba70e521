"""A kernel's source is found in real programs: a failed build is blamed on the user's own line."""

import os
import re
import sys
from pathlib import Path

import pytest

from support.programs import marked_line
from support.stepping import FOLDER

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


def test_a_debugger_shows_every_source_with_one_numbering(debug, build):
    session = debug(build(FOLDER / "hidden.c"))
    session.break_at("fill.cl", 13)
    session.break_at("unknown.cl", 3)
    session("cl break kernel twice")
    session("cl set check all")
    listing = "list 13" if session.name == "gdb" else "source list -l 13"

    # `#line` names a missing file.
    session.run()
    assert (session.where().file, session.where().line) == ("fill.cl", 13)
    for text in (session(listing), session("cl source")):
        assert re.search(r"\b13\s+out\[i \+ 1\] = 7;", text)
    assert "out-of-bounds" in session.resume()

    # The kernel's lines are on one line of the host's file, and it is the second of its program.
    session.resume()
    session.next()
    assert re.fullmatch(r"twice-\w{12}\.cl", session.where().file)
    assert (session.where().line, session.value("i")) == (5, "0")
    assert re.search(rf"{session.where().file}:\n(.*\n){{4}} +5 +out\[i\] = 2 \* i;", session("cl source"))

    end = session.run_to_end(may_stop=True)
    assert re.search(
        r"breakpoint \d+ found no code: no kernel that was launched .* unknown.cl:3.*source_path",
        end,
    )
    assert end.count("found no code") == 1
    assert [it["kind"] for it in session.json("cl info findings")["findings"]] == ["out-of-bounds"]


def test_a_script_behind_a_shim_and_a_package_shows_its_own_lines(clgdb, debug, tmp_path):
    package = tmp_path / "site-packages/minilib"
    package.mkdir(parents=True)
    (package / "fill.cl").write_text(KERNEL.replace("undeclared", "7"))
    (package / "__init__.py").write_text(
        "import pathlib, pyopencl as cl\n"
        "queue = cl.CommandQueue(cl.create_some_context(False))\n"
        "text = (pathlib.Path(__file__).parent / 'fill.cl').read_text()\n"
        "fill = cl.Program(queue.context, text).build().fill\n"
        "def make(): return cl.Buffer(queue.context, 0, 32)\n"
        "def launch(out): fill(queue, (8,), None, out).wait()\n"
    )
    (tmp_path / "app.py").write_text(
        "import sys; sys.path.insert(0, 'site-packages'); import minilib\n"
        "out = minilib.make()\nminilib.launch(out)\nminilib.launch(out)\n"
    )
    shim = tmp_path / "python"
    shim.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    shim.chmod(0o755)
    commands = ["cl break fill.cl:3 launch 2", "run", "bt", "cl info out", "kill"]
    options = [word for command in commands for word in ("--ex", command)]
    venv = Path(sys.executable).parent
    result = clgdb(
        debug.name, "--batch", *options, "--", shim, "app.py", env={"PATH": f"{venv}:{os.environ['PATH']}"}
    )
    assert "out[get_global_id(0)] = 7;" in result.stdout
    assert "enqueued\n  in <module> at app.py:4\n  through launch at __init__.py:6" in result.stdout
    assert re.search(r"last writer +kernel fill, in <module> at app.py:[34]", result.stdout)
    assert re.search(r"created +in <module> at app.py:2", result.stdout)
