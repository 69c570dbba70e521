#!/usr/bin/env python3
"""Runs each case on the engine and with `--on device`, and compares the faults, their lines and the status.

A case with no fault must also print the same. Example: suites/on_device.py --driver rusticl tests/cases/same
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import TimeoutExpired

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.cases import all_cases, directives, names, options_of, places
from support.drivers import DRIVER_NAMES, has_feature
from support.programs import CASES, ROOT, Builder
from support.running import Clgdb, Result


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--driver", default="pocl", help=f"{', '.join(DRIVER_NAMES)}, or an ICD library's path")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="programs to run at once")
    add("--timeout", type=float, default=90, metavar="SECONDS", help="the limit for one run")
    add("--clgdb", type=Path, default=ROOT / "target/release/clgdb", metavar="PROGRAM")
    add("paths", nargs="*", type=Path, default=[CASES], metavar="CASE_OR_FOLDER")
    return parser.parse_args()


def suits(case: Path, driver: str) -> bool:
    needs = [feature for line in directives(case, "needs") for feature in names(line)]
    is_named = all(driver in names(line) for line in directives(case, "driver"))
    return is_named and all(has_feature(driver, feature) for feature in needs)


def verdict(result: Result) -> tuple[object, ...]:
    # A faulty program's results, and so its own status, may depend on where it ran.
    return (places(result), result.status != 0) if result.faults else (result.status, result.stdout)


def main() -> None:
    how = parse_arguments()
    cases = [case.resolve() for path in how.paths for case in (all_cases(path) if path.is_dir() else [path])]
    chosen = [case for case in cases if suits(case, how.driver)]

    def compare(case: Path) -> Result | None:
        """The run on the device, if the two agree."""
        with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as folder:
            clgdb, program = Clgdb(how.clgdb.resolve().parent, Path(folder)), Builder(Path(folder))(case)
            try:
                engine, device = (
                    clgdb.run(
                        program, options=[*on, *options_of(case)], driver=how.driver, timeout=how.timeout
                    )
                    for on in (["--on", "engine"], ["--on", "device", "--engine-budget", "30"])
                )
            except TimeoutExpired as error:
                print(f"{case}: FAILED: {error}\n", flush=True)
                return None
        if verdict(engine) == verdict(device):
            return device
        shown = [result.stdout + result.stderr for result in (engine, device)]
        print(f"{case}: FAILED\n--- on the engine\n{shown[0]}--- on the device\n{shown[1]}", flush=True)
        return None

    with ThreadPoolExecutor(how.jobs) as pool:
        agreed = [result for result in pool.map(compare, chosen) if result]
    twins = sum(result.twin_launches > 0 for result in agreed)
    left = sum(result.engine_launches > 0 for result in agreed)
    print(f"{len(agreed)} of {len(chosen)} cases agree; {len(cases) - len(chosen)} were left out")
    print(
        f"Of those that agree, {twins} had a launch checked on the device, and {left} left one to the engine"
    )
    sys.exit(len(agreed) < len(chosen))


if __name__ == "__main__":
    main()
