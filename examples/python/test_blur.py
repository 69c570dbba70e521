"""A pytest test that looks at a work-item's variable: `pytest test_blur.py`."""

import subprocess
from pathlib import Path

import clgdb

EXAMPLES = Path(__file__).resolve().parents[1]


def test_a_corner_of_a_dark_square_has_four_light_neighbours(tmp_path: Path) -> None:
    program = tmp_path / "blur"
    subprocess.run(["cc", "-g", EXAMPLES / "blur.c", "-lOpenCL", "-o", program], check=True)
    with clgdb.launch([program], timeout=60) as session:
        session.command("delete")  # blur's first launch fails on purpose
        session.break_line("blur.cl", 24, item=(3, 3))
        assert session.run().work_item == (3, 3, 0)
        assert session.evaluate("here") == (3, 3)
        assert session.evaluate("sum") == 4 * 9
        assert session.resume().exit_code == 0
