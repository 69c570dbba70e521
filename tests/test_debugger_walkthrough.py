"""Keeps the transcript in docs/walkthrough.md true, and the tour working. REWRITE=1 renews the transcript."""

import os
import re
import shutil

import pytest

from support.programs import ROOT

PAGE = ROOT / "docs" / "walkthrough.md"
EXCHANGE = re.compile(r"^\(gdb\) (.*)\n((?:(?!\(gdb\) |```).*\n)*)", re.MULTILINE)
NOISE = re.compile(r"^(\[(Thread|Switching|New|Detaching)|Using host|Starting program|$).*\n", re.MULTILINE)


def steady(output, folder):
    """The output without what differs from one run or machine to the next."""
    output = NOISE.sub("", output.replace(f"{folder}/", "")).expandtabs()
    output = re.sub(r'^Thread \d+ ".*" hit ', "", output, flags=re.MULTILINE)
    return re.sub(r"process \d+", "process ...", re.sub(r"0x[0-9a-f]+", "0x...", output)).replace(
        "-nan", "nan"
    )


@pytest.mark.parametrize("debug", ["gdb"], indirect=True)
def test_the_transcript_is_what_gdb_prints(debug, clgdb, tmp_path):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "hunt")
    assert clgdb.bare("cc", "-g", "softmax.c", "-o", "softmax", "-lOpenCL", cwd=folder).status == 0
    session = debug(folder / "softmax", cwd=folder)
    page = PAGE.read_text()
    replayed = EXCHANGE.sub(lambda typed: f"(gdb) {typed[1]}\n{steady(session(typed[1]), folder)}", page)
    if os.environ.get("REWRITE"):
        PAGE.write_text(replayed)
    assert "round 3: a row adds up to 1.000" in replayed
    assert replayed == page


def test_the_tour_needs_no_terminal(build, clgdb, tmp_path):
    (tmp_path / "target" / "examples").mkdir(parents=True)
    (tmp_path / "target" / "examples" / "blur").symlink_to(build("examples/blur.c"))
    result = clgdb("gdb", "--batch", "--ex", f"source {ROOT}/examples/tour.gdb")
    assert result.status == 0, result.stdout + result.stderr
    assert "global size 40 is not a multiple of local size 16" in result.stdout
    assert "[192]  3  3  3  4  5  6  6  5" in result.stdout
    assert "the pixel at 3,3 went from 0 to 4" in result.stdout
