"""The wheel and the Debian package work outside the checkout."""

import subprocess
import sys

import pytest

from support.programs import CASES, ROOT, marked_line

CASE = CASES / "rounded-up-range-writes-past-end.c"
pytestmark = pytest.mark.timeout(1200)


def assert_does_the_main_job(installed, home, program, clgdb):
    for part in ("gdb", "library", "header"):
        assert clgdb.bare(installed, "path", part).stdout.startswith(str(home))
    assert f"{CASE}:{marked_line(CASE)}" in clgdb.bare(installed, "run", "--", program).stderr
    commands = ["cl break kernel ramp item 7", "run", "next", "print i * step"]
    options = [word for command in commands for word in ("--ex", command)]
    result = clgdb.bare(installed, "gdb", "--batch", *options, "--", program)
    assert "$1 = 21" in result.stdout, result.stdout + result.stderr


def test_the_wheel(build, clgdb, tmp_path):
    pip, home = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "venv"
    subprocess.run([*pip, "wheel", "--no-build-isolation", "--no-deps", "-w", tmp_path, ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    python, [wheel] = home / "bin/python", tmp_path.glob("clgdb-*-abi3-linux_x86_64.whl")
    site = next(home.glob("lib/*/site-packages"))
    borrowed_pip = {"PYTHONPATH": next(path for path in sys.path if path.endswith("site-packages"))}
    assert clgdb.bare(python, "-m", "pip", "install", "--no-index", wheel, env=borrowed_pip).status == 0

    assert_does_the_main_job(home / "bin/clgdb", site, build(CASE), clgdb)
    script = (
        "import clgdb, sys\n"
        "with clgdb.launch([sys.argv[1]]) as session:\n"
        "    session.break_kernel('ramp', item=(7, 0, 0))\n"
        "    session.run()\n"
        "    print(clgdb.__file__, len(session.buffers()))\n"
    )
    result = clgdb.bare(python, "-c", script, build(CASE))
    assert result.stdout.endswith(f"{site}/clgdb_home/python/clgdb/__init__.py 1\n"), result.stderr


def test_the_debian_package(build, clgdb, tmp_path):
    subprocess.run([sys.executable, ROOT / "packaging/deb.py", tmp_path], check=True)
    [package], home = tmp_path.glob("clgdb_*_amd64.deb"), tmp_path / "root"
    subprocess.run(["dpkg-deb", "--extract", package, home], check=True)
    assert_does_the_main_job(home / "usr/bin/clgdb", home, build(CASE), clgdb)
    assert (home / "usr/share/man/man1/clgdb.1.gz").stat().st_size > 500
    assert (home / "usr/share/doc/clgdb/examples/softmax.cl").exists()
