"""The manual's examples do what it says.

In a `console` block, `$` and `(gdb)` start commands. Other lines are output, where `...` is any text.
"""

import os
import re
import sys

import pytest

from support.programs import ROOT

TRANSCRIPT = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXCHANGE = re.compile(r"^(\$|\(gdb\)) (.*)\n((?:(?!\$ |\(gdb\) ).*\n)*)", re.MULTILINE)
PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if TRANSCRIPT.search(page.read_text())]

pytestmark = pytest.mark.needs_pocl


@pytest.fixture(autouse=True)
def examples(build, tmp_path):
    """Puts the examples, and their programs, in the folder where commands run."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for source in (ROOT / "examples").glob("*.c"):
        (tmp_path / source.stem).write_bytes(build(source).read_bytes())
        (tmp_path / source.stem).chmod(0o755)


def with_clgdb(binaries):
    return {"PATH": f"{binaries}:{os.environ['PATH']}", "PYTHONPATH": ROOT / "gdb-plugin" / "python"}


def holds(output, shown):
    pattern = re.escape(shown).replace(re.escape("...\n"), ".*").replace(re.escape("..."), r"[^\n]*")
    return re.search(pattern, output.expandtabs(), re.DOTALL)


@pytest.mark.parametrize("debug", ["gdb"], indirect=True)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_print_what_it_shows(page, binaries, clgdb, debug, tmp_path):
    for prompt, command, shown in EXCHANGE.findall("".join(TRANSCRIPT.findall(page.read_text()))):
        if command.startswith("clgdb gdb -- "):
            gdb = debug(tmp_path / command.split()[-1])
            continue
        if prompt == "$":
            output = clgdb.bare("sh", "-c", f"{command} 2>&1", env=with_clgdb(binaries)).stdout
        else:
            output = gdb(command)
        output = output.replace(f"{ROOT}/", "").replace(f"{tmp_path}/", "")
        assert holds(output, shown), f"`{command}` printed:\n{output}"


def test_the_python_example_passes(binaries, clgdb):
    [script] = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.DOTALL | re.MULTILINE
    )
    result = clgdb.bare(sys.executable, "-c", script, env=with_clgdb(binaries))
    assert result.status == 0, result.stderr
