"""What the suites that run `tests/programs/every_object.c` share."""

import argparse
import sys
from pathlib import Path

from comparison import ROOT

sys.path.append(str(ROOT / "tests"))
from support.drivers import altered_pocl, only_driver
from support.programs import PROGRAMS, Builder

MODES = {
    "host": ["--check", "host"],
    "engine": ["--check", "all"],
    "compare": ["--check", "host", "--compare"],
    "capture": ["--check", "host", "--capture", "captures"],
    "overrun": ["--check", "host,device-overrun", "--profile"],
}
"""The options of `clgdb run` that each use the driver in another way."""


def build_program(folder: Path) -> Path:
    return Builder(folder)(PROGRAMS / "every_object.c")


def build_failing_driver(folder: Path) -> dict[str, str]:
    """The variables that leave a program that driver alone."""
    return only_driver(folder, altered_pocl(Builder(folder), "failing_driver"))


def new_parser(description: str | None, modes: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=modes, help="by default: %(default)s")
    default = ROOT / "target/release/clgdb"
    parser.add_argument("--clgdb", type=lambda name: Path(name).resolve(), default=default, metavar="PROGRAM")
    return parser
