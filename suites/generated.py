#!/usr/bin/env python3
"""Runs generated kernels and command graphs bare and under `clgdb run`, and compares them.

Example: suites/generated.py --driver rusticl --second-driver pocl --seeds 0..500
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from generator.trial import GENERATORS, Failure, Trial
from support.drivers import DRIVER_NAMES, driver_library
from support.programs import ROOT
from support.running import Clgdb


def seeds(text: str) -> range:
    first, is_range, end = text.partition("..")
    return range(int(first), int(end) if is_range else int(first) + 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--driver", default="pocl", help=f"{', '.join(DRIVER_NAMES)}, or an ICD library's path")
    add("--second-driver", metavar="DRIVER", help="where it agrees with clgdb, the first driver is at fault")
    add("--seeds", type=seeds, default="0..200", metavar="N[..END]", help="one seed, or those before END")
    add("--only", choices=GENERATORS, help="run only this generator")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="programs to run at once")
    add("--timeout", type=float, default=90, metavar="SECONDS", help="the limit for one run")
    add("--clgdb", type=Path, default=ROOT / "target/release/clgdb", metavar="PROGRAM")
    add("options", nargs="*", metavar="-- OPTION", help="options of `clgdb run`")
    how = parser.parse_args()
    if not how.clgdb.is_file():
        parser.error(f"{how.clgdb} is missing; run `cargo build --release`")
    if how.jobs < 1 or not how.seeds:
        parser.error("--jobs and --seeds must each give at least one")
    try:
        for driver in filter(None, [how.driver, how.second_driver]):
            driver_library(driver)
    except AssertionError as error:
        parser.error(str(error))
    return how


def main() -> None:
    how = parse_arguments()

    def run(trial: Trial) -> Failure | None:
        with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as folder:
            failure = trial.run(Clgdb(how.clgdb.resolve().parent, Path(folder)))
        if failure:
            whose = "the driver's fault" if failure.is_the_drivers else "FAILED"
            print(f"{trial.generator} {trial.seed}: {whose}: {failure.text}\n", flush=True)
        return failure

    names = [how.only] if how.only else list(GENERATORS)
    trials = [
        Trial(name, seed, how.driver, how.options, how.second_driver, how.timeout)
        for seed in how.seeds
        for name in names
    ]
    with ThreadPoolExecutor(how.jobs) as pool:
        failures = [failure for failure in pool.map(run, trials) if failure]
    drivers = sum(failure.is_the_drivers for failure in failures)
    passed, failed = len(trials) - len(failures), len(failures) - drivers
    print(
        f"{how.driver}: {passed} programs are the same, {failed} are not, and the driver fails on {drivers}"
    )
    sys.exit(0 if passed and not failed else 1)


if __name__ == "__main__":
    main()
