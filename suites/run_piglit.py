#!/usr/bin/env python3
"""Runs piglit's OpenCL tests bare and under `clgdb run`, and compares them.

Example: suites/run_piglit.py --filter ^program -- --engine --check none
"""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

import comparison
from comparison import Case, Results

PIGLIT = "/usr/bin/piglit"


def read_results(stdout: str, _folder: Path) -> Results:
    results: Results = {}
    for line in stdout.splitlines():
        if line.startswith("PIGLIT: "):
            record = json.loads(line.removeprefix("PIGLIT: "))
            results |= {name.lower(): result for name, result in record.get("subtest", {}).items()}
            if "result" in record:
                results["result"] = record["result"]
    return results


def cases() -> Iterator[Case]:
    listing = subprocess.run([PIGLIT, "print-cmd", "cl"], capture_output=True, text=True, check=True).stdout
    for line in listing.splitlines():
        name, command = line.split(" ::: ")
        program, *arguments = shlex.split(command)
        # piglit names its programs from its own folder.
        yield Case(name, [os.path.normpath(Path(PIGLIT).parent / program), *arguments], read_results)


def installed_cases() -> Iterator[Case]:
    comparison.install(["piglit"])
    return cases()


if __name__ == "__main__":
    comparison.main("piglit", __doc__, installed_cases)
