#!/usr/bin/env python3
"""Installs DPC++ from conda-forge, and checks a SYCL program with and without planted faults."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from drivers import install_package

from support.drivers import conda_prefix
from support.programs import ROOT, marked_line
from support.running import Clgdb

PACKAGE = "dpcpp_linux-64=2025.3"
SOURCE = ROOT / "suites/workloads/sycl.cpp"
FAULTS = {"overrun": "out-of-bounds", "race": "data-race"}


def failures(clgdb: Clgdb, prefix: Path, flags: list[str]) -> list[str]:
    env = {"PATH": f"{os.environ['PATH']}:{prefix / 'bin'}", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    driver = prefix / "lib/intel-ocl-cpu/libintelocl.so"
    built = clgdb.bare("icpx", "-fsycl", *flags, SOURCE, "-o", "sycl", env=env, timeout=300)
    if built.status:
        sys.exit(built.stderr)
    failed = []
    expected = clgdb.bare("./sycl", env=env, driver=driver).stdout
    # An optimised module hides what these find, so with them its launches count as checked only in part.
    options = [] if "-O0" in flags else ["--check", "no-uninitialized,no-aliasing"]
    correct = clgdb.run("./sycl", options=["--engine", *options], env=env, driver=driver)
    if (correct.status, correct.stdout, correct.engine_launches) != (0, expected, 3):
        failed.append(f"the correct program:\n{correct.stderr}")
    for fault, kind in FAULTS.items():
        result = clgdb.run("./sycl", fault, options=options, env=env, driver=driver)
        lines = [finding.get("location", {}).get("line") for finding in result.faults]
        if result.kinds != [kind] or ("-g" in flags and lines != [marked_line(SOURCE, f"@{fault}")]):
            failed.append(f"the {fault}:\n{result.stderr}")
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=conda_prefix("dpcpp"), help="where DPC++ goes")
    prefix = parser.parse_args().prefix.absolute()
    install_package(PACKAGE, prefix, prefix / "bin/icpx")
    binaries = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
    for flags in (["-g", "-O0"], ["-O2"]):
        with tempfile.TemporaryDirectory() as folder:
            if failed := failures(Clgdb(binaries, Path(folder)), prefix, flags):
                sys.exit(f"with {' '.join(flags)}, these failed: {''.join(failed)}")
        print(f"{' '.join(flags)}: the output is right, and both faults are found")


if __name__ == "__main__":
    main()
