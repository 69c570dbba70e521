#!/usr/bin/env python3
"""Measures what the host checks cost whole programs.

Usage: bench/workloads.py [CLGDB]
Each figure is the least elapsed time of nine runs, taken in turn with the bare ones.
"""

import subprocess
import tempfile
import time

from api_calls import CHECKED, HERE

RUNS = 9
WORKLOADS = [
    "kernels 400",
    "transfers write 65536 80",
    "transfers map 65536 80",
    "transfers write 1024 12000",
    "transfers map 1024 12000",
    "transfers write 64 40000",
    "transfers map 64 30000",
]


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("kernels", "transfers"):
            subprocess.run(
                ["cc", "-O2", "-o", f"{folder}/{name}", HERE / f"{name}.c", "-lOpenCL", "-lm"], check=True
            )
        for workload in WORKLOADS:
            name, *arguments = workload.split()
            command = [f"{folder}/{name}", *arguments]
            runs = [(seconds(command), seconds([*CHECKED, *command])) for _ in range(RUNS)]
            bare, checked = map(min, zip(*runs, strict=True))
            print(
                f"{workload:28} bare {bare:6.3f} s  checked {checked:6.3f} s  {checked / bare - 1:+.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
