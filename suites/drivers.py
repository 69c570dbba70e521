#!/usr/bin/env python3
"""Installs PoCL 7.1 and Intel's CPU runtime from conda-forge, and runs the cases and the generators on them.

Example: suites/drivers.py intel --seeds 0..200
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.drivers import conda_prefix, icd_file
from support.programs import ROOT

PACKAGES = {"pocl7": "pocl-cpu=7.1", "intel": "intel-opencl-rt=2026.2"}
PYTHON = ROOT / ".venv" / "bin" / "python"


def install_package(package: str, prefix: Path, sign: Path) -> None:
    """`sign` is a file that the package puts in `prefix`."""
    if sign.exists():
        return
    if not shutil.which("micromamba"):
        sys.exit(f"installing {package} needs micromamba, which is not on PATH")
    # `micromamba create` would remove an environment that is there.
    if prefix.exists():
        sys.exit(f"{prefix} exists, but has no {sign.name}; remove it, or choose another folder")
    command = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    if subprocess.run([*command, "--prefix", str(prefix), package]).returncode:
        sys.exit(f"micromamba could not install {package}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("drivers", nargs="*", metavar="DRIVER", help=f"{' or '.join(PACKAGES)}; by default both")
    add("--folder", metavar="DIR", help="holds a folder for each driver; TEST_DRIVERS, or target/drivers")
    add("--seeds", default="0..40", metavar="N[..END]", help="for suites/generated.py")
    add("--profile", choices=["debug", "release"], default="release", help="the build to test")
    add("--install-only", action="store_true", help="run nothing")
    how = parser.parse_args()
    if unknown := [driver for driver in how.drivers if driver not in PACKAGES]:
        parser.error(f"{unknown[0]} is neither {' nor '.join(PACKAGES)}")
    return how


def main() -> None:
    how = parse_arguments()
    if how.folder:
        os.environ["TEST_DRIVERS"] = how.folder
    drivers = how.drivers or list(PACKAGES)
    for driver in drivers:
        install_package(PACKAGES[driver], conda_prefix(driver), icd_file(driver))
    if how.install_only:
        return
    clgdb = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / how.profile / "clgdb"
    if not (PYTHON.exists() and clgdb.exists()):
        sys.exit(f"{PYTHON} or {clgdb} is missing; run `scripts/setup --tests` and build clgdb")
    commands: dict[str, list[str | Path]] = {
        "cases": [
            PYTHON,
            "-m",
            "pytest",
            "-q",
            *(ROOT / f"tests/test_{name}.py" for name in ("cases", "twins")),
            f"--profile={how.profile}",
        ],
        "generators": [
            PYTHON,
            ROOT / "suites/generated.py",
            f"--seeds={how.seeds}",
            f"--clgdb={clgdb}",
            "--second-driver=pocl",
        ],
    }
    failed = [
        f"the {name} on {driver}"
        for driver in drivers
        for name, command in commands.items()
        if subprocess.run([*command, f"--driver={driver}"]).returncode
    ]
    sys.exit(f"these failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
