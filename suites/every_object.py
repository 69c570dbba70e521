"""What the suites that run `tests/programs/every_object.c` share."""

import argparse
import subprocess
from pathlib import Path

from comparison import ROOT

PROGRAMS = ROOT / "tests" / "programs"
MODES = {
    "host": ["--check", "host"],
    "engine": ["--check", "all"],
    "compare": ["--check", "host", "--compare"],
    "capture": ["--check", "host", "--capture", "captures"],
    "overrun": ["--check", "host,device-overrun", "--profile"],
}
"""The options of `clgdb run` that each use the driver in another way."""


def build(folder: Path, name: str, *flags: str) -> Path:
    command = ["cc", "-g", "-pthread", str(PROGRAMS / f"{name}.c"), *flags, "-o", str(folder / name)]
    subprocess.run(command, check=True)
    return folder / name


def build_program(folder: Path) -> Path:
    return build(folder, "every_object", "-lOpenCL")


def new_parser(description: str | None, modes: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=modes, help="by default: %(default)s")
    default = ROOT / "target/release/clgdb"
    parser.add_argument("--clgdb", type=lambda name: Path(name).resolve(), default=default, metavar="PROGRAM")
    return parser
