"""`clgdb doctor` on a sound machine and on broken ones, and the other small commands."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support.drivers import OCLGRIND_ICD, POCL_ICD_FILE


def lines_about(subject, result):
    """The verdicts on one subject, each with its mend."""
    lines = result.stdout.replace("\n" + " " * 18, "").splitlines()
    return [line for line in lines if line.split()[1:2] == [subject]]


def test_a_sound_machine(clgdb):
    result = clgdb("doctor")
    assert result.status == 0, result.stdout
    for subject in ["clgdb", "clang", "spir-v", "gdb", "lldb", "loader", "driver", "launch", "attach"]:
        assert [line.split()[0] for line in lines_about(subject, result)] == ["ok"], result.stdout


def test_no_clang_and_a_gdb_without_python(clgdb):
    gdb = clgdb.folder / "gdb"
    gdb.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo "GNU gdb 13" && exit\n'
        "echo 'Python scripting is not supported in this copy of GDB.' >&2; exit 1\n"
    )
    gdb.chmod(0o755)
    result = clgdb("doctor", env={"PATH": f"{clgdb.folder}:/usr/bin", "CLGDB_CLANG": "/missing/clang"})
    assert result.status == 1
    assert "no working Python" in lines_about("gdb", result)[0]
    assert lines_about("clang", result)[0].startswith("PROBLEM")
    [launch] = lines_about("launch", result)
    assert launch.startswith("PROBLEM") and "under clgdb" in launch and "/missing/clang" in launch


def test_a_launch_is_checked_whatever_the_users_settings(each_driver, clgdb):
    (clgdb.folder / "clgdb.toml").write_text('check = "none"\nreport = "mine"\n')
    result = clgdb(
        "doctor", driver=each_driver, env={"CLGDB_KERNEL": "other", "CLINT_ABORT": "1", "PATH": ""}
    )
    [launch] = lines_about("launch", result)
    assert launch.startswith("ok") and "a planted overrun is found" in launch
    assert not (clgdb.folder / "mine").exists()


@pytest.mark.needs_pocl
def test_a_launch_is_checked_on_a_driver_of_opencl_1_1(clgdb):
    clover = "/usr/lib/x86_64-linux-gnu/libMesaOpenCL.so.1"
    [launch] = lines_about("launch", clgdb("doctor", driver=clover, env={"LP_CL": "1", "PATH": ""}))
    assert launch.startswith("ok") and "Clover, OpenCL 1.1" in launch


def test_a_loader_without_layers(clgdb, build):
    loader = build.text("int clGetPlatformIDs(void) { return -1001; }", "-shared", "-fPIC", libraries=())
    shutil.copy(loader, clgdb.folder / "libOpenCL.so.1")
    result = clgdb("doctor", env={"LD_LIBRARY_PATH": clgdb.folder, "PATH": ""})
    assert f"{clgdb.folder}/libOpenCL.so.1 has no layers" in lines_about("loader", result)[0]


def test_each_bad_driver_is_blamed_on_its_own_file(clgdb, build):
    def starts_with(action):
        text = "#include <stdlib.h>\n#include <unistd.h>\n"
        text += f"__attribute__((constructor)) void start(void) {{ {action}; }}"
        return build.text(text, "-shared", "-fPIC", libraries=())

    pocl = POCL_ICD_FILE.read_text().strip()
    drivers = {
        "crashes": (starts_with("abort()"), "it crashes"),
        "crlf": (f"{pocl}\r", "a loader takes all of that"),
        "empty": ("", "is empty"),
        "hangs": (starts_with("pause()"), "it hangs"),
        "missing": ("libmissing.so", "cannot open shared object file"),
        "no-icd": ("libm.so.6", "it is not an ICD"),
        "oclgrind": (OCLGRIND_ICD.with_name("liboclgrind-rt.so"), f"name {OCLGRIND_ICD} there instead"),
        "pocl": (pocl, "Portable Computing Language"),
    }
    for name, (library, _) in drivers.items():
        (clgdb.folder / f"{name}.icd").write_text(f"{library}\n")
    result = clgdb("doctor", env={"OCL_ICD_VENDORS": clgdb.folder, "PATH": ""})
    for line, (name, (_, verdict)) in zip(lines_about("driver", result), drivers.items(), strict=True):
        assert line.startswith("ok" if name == "pocl" else "PROBLEM")
        assert f"{name}.icd" in line and verdict in line


def test_no_driver(clgdb):
    result = clgdb("doctor", env={"OCL_ICD_VENDORS": clgdb.folder, "PATH": ""})
    assert "pocl-opencl-icd" in lines_about("driver", result)[0]


def test_paths_hold_through_a_link(clgdb):
    link = clgdb.folder / "clgdb"
    link.symlink_to(clgdb.program)
    found = {
        part: Path(clgdb.bare(link, "path", part).stdout.rstrip("\n")) for part in ["gdb", "lldb", "library"]
    }
    assert found["library"].samefile(clgdb.library)
    assert found["gdb"] == found["lldb"] and found["gdb"].name == "clgdb.py" and found["gdb"].is_file()


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_debugger_starts_with_the_options_and_arguments(clgdb, debugger):
    commands = ["--ex", "cl show check", "--ex", "run"]
    script = 'import os, sys; print("seen:", sys.argv[1:], os.environ.get("PYTHONPATH"))'
    program = ["/usr/bin/python3", "-c", script, "a b", "$HOME"]
    result = clgdb(
        debugger, "--check", "leak", "--batch", *commands, "--", *program, env={"PYTHONPATH": None}
    )
    assert "leak" in result.stdout, result.stderr
    assert "seen: ['a b', '$HOME'] None" in result.stdout


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_debugger_starts_in_an_active_virtual_environment(clgdb, debugger, tmp_path):
    folder = tmp_path / "venv"
    assert clgdb.bare(sys.executable, "-m", "venv", "--without-pip", folder).status == 0
    env = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "VIRTUAL_ENV": folder, "PYTHONPATH": None}
    program = ["python3", "-c", 'import sys; print("seen:", sys.prefix, "dist-packages" in str(sys.path))']
    commands = ["--ex", "cl show check", "--ex", "run"]
    result = clgdb(debugger, "--check", "leak", "--batch", *commands, "--", *program, env=env)
    assert "leak" in result.stdout, result.stderr
    assert f"seen: {folder} False" in result.stdout


def test_bash_completes_options_and_values(clgdb):
    def complete(*words):
        script = f'source <("$0" completions bash); COMP_WORDS=("$@"); COMP_CWORD={len(words) - 1}'
        script += f'; _clgdb clgdb {words[-1]} {words[-2]}; echo "${{COMPREPLY[@]}}"'
        return clgdb.bare("bash", "-c", script, clgdb.program, *words).stdout.split()

    assert complete("clgdb", "run", "--sou") == ["--source-path"]
    assert complete("clgdb", "run", "--check", "data") == ["data-race"]
    assert complete("clgdb", "p") == ["path"]


def test_the_manual_page_has_commands_and_settings(clgdb):
    page = clgdb("man").stdout.replace("\\-", "-")
    assert ".TH clgdb 1" in page and "clgdb doctor" in page
    assert page.count("--error-exitcode") == 1
