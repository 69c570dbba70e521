"""`clgdb lsp`, as an editor sees it."""

import os
import subprocess

import pytest

from support.editor import Editor
from support.programs import ROOT, marked_line

HOST = "tests/programs/builds_file.c"
ERROR, WARNING, INFORMATION = 1, 2, 3

FILL = """\
kernel void fill(global int *out)
{
    out[get_global_id(0) + SHIFT] = 1;
}
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def start(clgdb, tmp_path):
    started = []

    def start(folder=tmp_path, env=None, options=None):
        started.append(Editor(clgdb.program, folder, env, options))
        return started[-1]

    yield start
    for editor in started:
        editor.close()


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "my kérnels.cl"
    file.write_text(FILL)
    return file


def span(thing):
    start, end = thing["range"]["start"], thing["range"]["end"]
    return start["line"], start["character"], end["character"]


def test_errors_come_and_go_as_one_types(start, file):
    editor = start()
    editor.type(
        file, "\ufeffkernel void a(global int *p)\r\n{\r\n  /* é😀 */ p[0] = nope;\r\n  p[1] == 2;\r\n}\r\n"
    )
    error, warning = editor.diagnostics(file)
    assert (error["severity"], span(error)) == (ERROR, (2, 19, 23))
    assert "undeclared identifier 'nope'" in error["message"]
    assert (warning["severity"], warning["code"]) == (WARNING, "-Wunused-comparison")
    editor.type(file, "kernel void a(global double *p) { p[0] = work_group_reduce_add(p[1]); }")
    assert editor.diagnostics(file) == []


def test_an_error_in_a_header_stands_at_its_include(start, file):
    (file.parent / "bad.h").write_text("\nint broken(void) { return nope; }\n")
    editor = start()
    editor.type(file, '\n\n#include "bad.h"\n')
    [error] = editor.diagnostics(file)
    assert span(error) == (2, 0, 16)
    assert span(error["relatedInformation"][0]["location"])[0] == 1


@pytest.mark.parametrize("check", ["host", "all"])
def test_the_last_builds_options_and_earlier_text_count(start, file, clgdb, build, check):
    (file.parent / "inc").mkdir()
    (file.parent / "inc/one.h").write_text("#define ONE 1\n")
    text = '#include "one.h"\n' + FILL.replace("= 1", "= (whole)ONE")
    file.write_text(text)
    editor = start()
    editor.type(file)
    [doubt] = editor.diagnostics(file)
    assert doubt["severity"] == WARNING and "Run it once under clgdb" in doubt["message"]

    words = [file, "-D SHIFT=0 -I inc", "typedef int whole;\n"]
    assert clgdb.run(build(HOST), *words, options=["--check", check, "--record-arguments"]).status == 0
    editor.diagnostics(file, until=lambda found: found == [])

    later = start()
    later.type(file, "// A new line.\n" + text.replace("SHIFT", "OTHER"))
    [error] = later.diagnostics(file)
    assert (error["severity"], span(error)) == (ERROR, (4, 27, 32))
    [lens] = later.about(file, "codeLens")
    last_run = {"program": str(build(HOST)), "args": [str(word) for word in words], "cwd": str(file.parent)}
    assert lens["command"]["arguments"][0]["lastRun"] == last_run


def test_a_finding_follows_its_line_until_a_run_is_clean(start, file, clgdb, build):
    editor = start()
    editor.type(file)
    clgdb.run(build(HOST), file, "-D SHIFT=1").only("out-of-bounds")
    [found] = editor.diagnostics(file, until=lambda found: [it["source"] for it in found] == ["clgdb"])
    assert (found["code"], found["severity"], span(found)[0]) == ("out-of-bounds", ERROR, 2)
    assert "out[8]" in found["message"] and "work-item 7" in found["message"]

    editor.type(file, "\n\n" + FILL)
    assert [span(found)[0] for found in editor.diagnostics(file)] == [4]
    editor.type(file, FILL.replace(" + SHIFT", ""))
    assert editor.diagnostics(file) == []
    editor.type(file, FILL)
    assert len(editor.diagnostics(file)) == 1
    assert clgdb.run(build(HOST), file, "-D SHIFT=0").kinds == []
    editor.diagnostics(file, until=lambda found: found == [])


def test_counts_stand_beside_the_text_that_ran(start, file, clgdb, build):
    text = "kernel void fill(global int *out)\n{\n    if (get_global_id(0) % 2)\n        *out = 1;\n"
    text += "    if (!out)\n        *out = 2; // é\n}\n"
    file.write_text(text, newline="\r\n")
    clgdb.run(build(HOST), file, "", options=["--counts"])
    editor = start()

    def hints(text):
        editor.type(file, text)
        whole = {"start": {"line": 0, "character": 0}, "end": {"line": 9, "character": 0}}
        found = editor.about(file, "inlayHint", range=whole)
        return {(it["position"]["line"], it["position"]["character"]): it["label"] for it in found}

    expected = {(2, 29): "8\u00d7, 1 divergent", (4, 13): "8\u00d7, 1 way not taken", (5, 22): "never ran"}
    assert expected.items() <= hints(text).items()
    assert hints(f"\n{text}") == {}


def test_a_finding_stands_until_a_run_has_looked_for_it(start, file, clgdb, build):
    def shown():
        editor = start()
        editor.type(file)
        return [found["code"] for found in editor.diagnostics(file)]

    clgdb.run(build(HOST), file, "-D SHIFT=1").only("out-of-bounds")
    for options in (["--check", "host"], ["--check", "data-race"], ["--kernel", "other"]):
        clgdb.run(build(HOST), file, "-D SHIFT=0", options=options)
        assert shown() == ["out-of-bounds"], options
    clgdb.run(build(HOST), file, "-D SHIFT=0", options=["--check", "out-of-bounds"])
    assert shown() == []


def test_a_finding_underlines_its_access_and_its_other_place_follows_edits(start, file, clgdb, build):
    text = (
        "kernel void fill(global int *out)\n{\n    int id = get_global_id(0);\n"
        "    int next = out[(id + 1) % 8];\n    out[id] = next + 1;\n}\n"
    )
    file.write_text(text)
    clgdb.run(build(HOST), file, "", options=["--check", "data-race"]).only("data-race")
    editor = start()
    edited = "\n\n" + text.replace("    ", "\t")
    editor.type(file, edited)
    [race] = editor.diagnostics(file)
    others = [it["location"] for it in race["relatedInformation"] if it["location"]["uri"].endswith(".cl")]
    underlined = {edited.split("\n")[line][start:end] for line, start, end in map(span, [race, *others])}
    assert underlined == {"out[id]", "out[(id + 1) % 8]"}


def test_a_finding_in_an_old_build_is_kept_for_no_line(clgdb, tmp_path):
    source, program = tmp_path / "host.c", tmp_path / "host"
    source.write_text("#include <CL/cl.h>\nint main(void)\n{\n    clFinish(0);\n    return 0;\n}\n")
    subprocess.run(["cc", "-g", "-w", source, "-o", program, "-lOpenCL"], check=True)
    for age, count in [(10, 0), (-10, 1)]:
        os.utime(source, (0, program.stat().st_mtime + age))
        assert clgdb.run(program).kinds
        records = tmp_path.glob("cache/clgdb/runs-1/*")
        assert sum(it.read_text().count('"line":"    clFinish(0);"') for it in records) == count


UNKNOWN_OPTIONS = """\
#include "one.h"
#ifndef N
#error N is needed
#endif
kernel void k(global real *out)
{
    real sum = helper(out[N]);
    local float tile[N];
    tile[0] = sum * ONE;
    int broken = ;
}
"""


def test_unknown_options_give_warnings_that_say_what_is_not_checked(start, file):
    def levels(text, options=None):
        editor = start(options=options)
        editor.type(file, text)
        found = editor.diagnostics(file)
        assert all("clgdb.buildOptions" in it["message"] for it in found if it["severity"] == WARNING)
        return [(span(it)[0] + 1, it["severity"], "not checked" in it["message"]) for it in found]

    broken = (10, ERROR, False)
    assert levels(UNKNOWN_OPTIONS) == [(1, WARNING, True), (3, WARNING, False), broken]
    (file.parent / "inc").mkdir()
    (file.parent / "inc/one.h").write_text("#define ONE 1\n#define helper(x) (x)\n")
    unknown = [(3, WARNING, False), (5, WARNING, True), (8, WARNING, True), broken]
    assert levels(UNKNOWN_OPTIONS, {"includePath": ["inc"]}) == unknown
    assert levels(UNKNOWN_OPTIONS, {"buildOptions": "-I inc -D N=4 -Dreal=float"}) == [broken]


def test_hover_and_definitions_of_the_users_functions_and_macros(start, file):
    header = file.parent / "util.h"
    header.write_text("// Doubles <b>it</b>.\nstatic int twice(int n)\n{\n    return 2 * n;\n}\n")
    editor = start(options={"buildOptions": "-D N=4"})
    editor.type(
        file,
        '#include "util.h"\n#define NEXT(i) \\\n    ((i) + 1)\n'
        "kernel void k(global int *p, int twice_)\n{\np[NEXT(0)] = twice(N) + twice_;\n",
    )

    def places(line, character):
        found = editor.about(file, "definition", position={"line": line, "character": character})
        return [(it["uri"], span(it)) for it in found]

    assert "#define NEXT(i) \\\n    ((i) + 1)\n```" in editor.hover(file, 5, 3)
    assert editor.hover(file, 5, 14).endswith("static int twice(int n)\n```\nDoubles \\<b\\>it\\<\\/b\\>\\.")
    assert "#define N 4" in editor.hover(file, 5, 19)
    assert places(5, 3) == [(file.as_uri(), (1, 8, 12))]
    assert places(5, 14) == [(header.as_uri(), (1, 11, 16))]
    assert places(0, 12) == [(header.as_uri(), (0, 0, 0))]
    assert places(5, 19) == places(5, 26) == []
    editor.type(file, "#include QUOTED(FOLDER/util.h)\nint four(void) { return twice(2); }\n")
    assert places(1, 25) == [(header.as_uri(), (1, 11, 16))]


def test_a_kernel_outside_the_folder_has_its_findings_shown(start, clgdb, build, tmp_path_factory):
    library = tmp_path_factory.mktemp("library") / "fill.cl"
    library.write_text(FILL)
    clgdb.run(build(HOST), library, "-D SHIFT=1").only("out-of-bounds")
    assert [it["code"] for it in start(clgdb.folder).diagnostics(library)] == ["out-of-bounds"]


def test_a_copy_that_is_named_after_a_kernel_has_its_builds_options(start, file, clgdb, build, tmp_path):
    clgdb.run(build(HOST), file, "-D SHIFT=1").only("out-of-bounds")
    copy = tmp_path / "cache/clgdb/sources/fill-0123456789ab.cl"
    editor = start()
    editor.type(copy, FILL)
    assert editor.diagnostics(copy) == []


def test_findings_in_host_files_are_shown_and_kept_private(start, file, clgdb, build, tmp_path):
    file.write_text(FILL.replace("fill", "other"))
    clgdb.run(build(HOST), file, "-D SHIFT=0", options=["--check", "api-error"])
    [found] = start(ROOT).diagnostics(ROOT / HOST)
    assert (found["code"], span(found)[0] + 1) == ("api-error", marked_line(ROOT / HOST))
    [record] = (tmp_path / "cache/clgdb/runs-1").iterdir()
    assert record.stat().st_mode & 0o077 == 0


def test_a_run_leaves_no_record_when_told_not_to(file, clgdb, build, tmp_path):
    clgdb.run(build(HOST), file, "-D SHIFT=1", options=["--record-run=off"]).only("out-of-bounds")
    assert not (tmp_path / "cache/clgdb/runs-1").exists()


def test_a_run_keeps_its_arguments_only_on_request(start, file, clgdb, build, tmp_path):
    clgdb.run(build(HOST), file, "-D SHIFT=0", "", "--password=sesame", env={"TOKEN": "sesame"})
    [record] = (tmp_path / "cache/clgdb/runs-1").iterdir()
    assert "sesame" not in record.read_text()
    editor = start()
    editor.type(file)
    [lens] = editor.about(file, "codeLens")
    last_run = lens["command"]["arguments"][0]["lastRun"]
    assert (last_run["program"], last_run["args"]) == (str(build(HOST)), None)


def test_a_projects_settings_cannot_name_the_compiler(start, file, tmp_path, monkeypatch):
    (tmp_path / "clang").write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    (tmp_path / "clang").chmod(0o755)
    (tmp_path / "clgdb.toml").write_text('clang = "./clang"\n')
    monkeypatch.chdir(tmp_path)
    editor = start()
    editor.type(file, "kernel void a(global int *p) { p[0] = nope; }")
    assert [found["severity"] for found in editor.diagnostics(file)] == [ERROR]
    assert not (tmp_path / "ran").exists()


def test_kernels_are_symbols_with_lenses_even_in_mid_edit(start, file):
    text = (
        "// kernel void no() {}\n#define MAKE(name) kernel void name(int n) {}\nMAKE(made)\n"
        "__kernel __attribute__((reqd_work_group_size(1, 1, 1)))\nvoid plain(global const float *in)\n{\n}\n"
    )
    editor = start()
    editor.type(file, text)
    made, plain = editor.about(file, "documentSymbol")
    assert (made["name"], span(made)[0]) == ("made", 2)
    assert (plain["name"], plain["detail"]) == ("plain", "(global const float *in)")
    assert (plain["range"]["start"]["line"], plain["range"]["end"]["line"]) == (3, 6)
    editor.type(file, text + "int unfinished(")
    [lens] = editor.about(file, "codeLens")
    assert (lens["command"]["title"], lens["command"]["arguments"][0]["kernel"]) == (
        "Debug this kernel",
        "plain",
    )


def test_hover_on_built_ins_and_structs(start, file):
    editor = start()
    editor.type(
        file,
        "typedef struct { char tag; float3 at; int n; } Body;\n"
        "kernel void k(global Body *b, int step) {\nb->at = clamp(b->at, 0.f, 1.f);\nstep++; }",
    )
    layout = editor.hover(file, 1, 22)
    assert "48 bytes" in layout and "     1    15  // padding\n    16    16  float3 at\n" in layout
    clamp = editor.hover(file, 2, 9)
    assert "floatn clamp(floatn, floatn, floatn)" in clamp and "minval" in clamp
    assert editor.hover(file, 3, 1) is None
    assert editor.hover(file, 99, 99) is None


def test_a_clang_that_does_not_work_is_named(start, file):
    editor = start(env={"CLGDB_CLANG": "/bin/true"})
    editor.type(file)
    [note] = editor.diagnostics(file)
    assert note["severity"] == INFORMATION and "/bin/true" in note["message"]
    assert [symbol["name"] for symbol in editor.about(file, "documentSymbol")] == ["fill"]
