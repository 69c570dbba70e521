"""The engine compiles what the driver compiled: its macros, and the bytes and headers of that moment."""

import os
import shutil

import pytest

LATIN_1 = os.fsdecode(b"\xe9")
MACROS = """
#define IS_WIDE (__AVX2__ || __SPIR__)
kernel void k(global int *out) {
    out[0] = __OPENCL_C_VERSION__;
    out[1] = __OPENCL_VERSION__;
#if IS_WIDE
    out[2] = 1;
#endif
#ifdef __clang__
    out[3] = __clang_major__;
#endif
#if defined(max) || defined(cl_khr_fp16)
    out[4] = max(1, 2);
#endif
#if __has_builtin(__builtin_expect) && !__has_attribute(unheard_of)
    out[6] = 1;
#endif
#if __FINITE_MATH_ONLY__
    out[5] = 1;
#endif
}"""
MACRO_OPTIONS = "-cl-finite-math-only"
INCLUDING = '#include "tuning.h"\nkernel void k(global int *out) { *out = TILE; }'


@pytest.fixture
def program(build):
    return build("tests/programs/same_program.c")


def checked(result):
    """What a run printed, whose launch was checked and had no fault."""
    assert (result.faults, result.engine_launches, result.status) == ([], 1, 0), result.stderr
    return [int(word) for word in result.stdout.split()[:8]]


def write_headers(folder):
    (folder / "deep").mkdir(parents=True)
    (folder / "tuning.h").write_text('#include "deep/tile.h"\n')
    (folder / "deep/tile.h").write_text("#ifndef __OPENCL_VERSION__\n#error\n#endif\n#define TILE 16\n")


@pytest.mark.parametrize("how", ["build", "nested"])
def test_the_drivers_macros(how, program, clgdb, each_driver, tmp_path):
    command, options = [program, how, MACROS, MACRO_OPTIONS], ["--cache-dir", tmp_path / "cache"]
    result = clgdb.run(*command, options=options, driver=each_driver)
    assert checked(result)
    assert result.stdout == clgdb.bare(*command, driver=each_driver).stdout


@pytest.mark.drivers("pocl", "pocl7", "intel")
def test_quotes_around_a_macros_value(program, clgdb):
    command = [program, "build", "kernel void k(global int *out) { *out = sizeof(Q); }", '-DQ="12345"']
    result = clgdb.run(*command)
    assert checked(result)
    assert result.stdout == clgdb.bare(*command).stdout


def test_a_capture_carries_the_macros(program, clgdb, tmp_path):
    options = ["--check", "host", "--capture", tmp_path]
    assert clgdb.run(program, "build", MACROS, MACRO_OPTIONS, options=options).status == 0
    assert "the results match" in clgdb("replay", *tmp_path.glob("*.clcap")).stderr


@pytest.mark.drivers("pocl", "pocl7")
def test_a_branch_that_only_the_driver_compiles_is_left_to_it(program, clgdb):
    source = """kernel void k(global int *out) {
        #ifdef __x86_64__
            *out = _cl_max(1, 2);
        #else
            *out = 3;
        #endif
    }"""
    result = clgdb.run(program, "build", source, "")
    assert result.stdout.startswith("2 ")
    assert "_cl_max" in result.only("unsupported")["message"]


@pytest.mark.parametrize("change", ["rm -r inc", "echo '#define TILE 32' > inc/deep/tile.h"])
def test_headers_as_they_were_compiled(change, program, clgdb, tmp_path):
    write_headers(tmp_path / "inc")
    command = [program, "link", INCLUDING, f"-I {tmp_path}/inc", change]
    assert checked(clgdb.run(*command, options=["--capture", tmp_path]))[0] == 16
    assert "the results match" in clgdb("replay", *tmp_path.glob("*.clcap")).stderr


@pytest.mark.parametrize("name", ['"tuning.h"', "<tuning.h>"])
def test_the_order_of_include_folders(name, program, clgdb, each_driver, tmp_path):
    write_headers(tmp_path / "inc")
    (tmp_path / "tuning.h").write_text("#define TILE 8")
    command = [program, "link", INCLUDING.replace('"tuning.h"', name), "-I inc"]
    result = clgdb.run(*command, driver=each_driver)
    assert checked(result)
    assert result.stdout == clgdb.bare(*command, driver=each_driver).stdout


def test_a_binary_keeps_its_headers(program, clgdb, tmp_path):
    write_headers(tmp_path / "inc")
    options = ["--cache-dir", tmp_path / "cache"]
    clgdb.run(program, "save", INCLUDING, "-I inc", options=[*options, "--check", "host"])
    shutil.rmtree(tmp_path / "inc")
    assert checked(clgdb.run(program, "load", "", "", options=options))[0] == 16


def test_latin_1_everywhere(program, clgdb, tmp_path):
    folder = tmp_path / f"caf{LATIN_1}"
    folder.mkdir()
    (folder / f"{LATIN_1}.h").write_bytes(b'int included() { return (uchar)"\xe9"[0]; }\n')
    source = f"""#include "embedded.h"
        #include "{LATIN_1}.h"
        #define TEXT(x) #x
        #define SPELL(x) TEXT(x)
        kernel void k(global int *out) {{
            out[0] = (uchar)EMBEDDED[0], out[1] = included(), out[2] = (uchar)SPELL(OPTION)[1];
        }}"""
    command = [program, "link", source, f"-w -I {folder} -DOPTION='{LATIN_1}'", f"rm {LATIN_1}.h"]
    result = clgdb.run(*command, options=["--capture", tmp_path, "--cache-dir", folder / "cache"], cwd=folder)
    assert checked(result)[:3] == [0xE9] * 3
    assert "the results match" in clgdb("replay", *tmp_path.glob("*.clcap")).stderr


def test_copies_of_sources_count_toward_the_limit(program, clgdb, tmp_path):
    cache = tmp_path / "cache"
    old = [cache / f"sources/k-{n:012x}.cl" for n in range(40)] + [
        cache / f"binaries-2/{n:032x}" for n in range(40)
    ]
    own = cache / "sources/mine.cl"
    cache.mkdir(mode=0o700)
    for file in [*old, own]:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(bytes(50_000))
    source = "kernel void k(global int *out) { *out = 5; }"
    options = ["--cache-dir", cache, "--cache-size", "1M"]
    assert checked(clgdb.run(program, "save", source, "", options=options))[0] == 5
    assert sum(file.stat().st_size for file in cache.rglob("*") if file.is_file()) < 1 << 20
    assert own.exists()
    assert checked(clgdb.run(program, "load", "", "", options=options))[0] == 5
