#!/usr/bin/env python3
"""Measures what the host checks cost whole programs, from their start to their exit.

Each program runs bare and checked in pairs, in changing order. The figure is the median of the pairs'
ratios, with its 95% confidence interval. Needs Debian's ffmpeg, clfft-client and clblast-tests.
"""

import argparse
import math
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
WORKLOADS = {
    "ffmpeg": "ffmpeg -nostdin -init_hw_device opencl=device -filter_hw_device device -f lavfi"
    " -i testsrc2=size=640x360:duration=4 -vf format=yuv420p,hwupload,unsharp_opencl,"
    "hwdownload,format=yuv420p -f null -",
    "clfft": "clFFT-client -x 512 -y 512 -b 4 -p 100",
    "clblast": "clblast_test_xgemv",
    "kernels": "kernels 400",
    "write-64m": "transfers write 65536 80",
    "map-64m": "transfers map 65536 120",
    "write-1m": "transfers write 1024 12000",
    "map-1m": "transfers map 1024 12000",
    "write-64k": "transfers write 64 40000",
    "map-64k": "transfers map 64 30000",
}


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def measure(name: str, clgdb: Path, pairs: int) -> str:
    bare = shlex.split(WORKLOADS.get(name, name))
    checked = [str(clgdb), "run", "--check", "host", "--", *bare]
    if not shutil.which(bare[0]):
        raise SystemExit(f"{bare[0]} is not installed")

    def pair(turn: int) -> list[float]:
        order = 1 if turn % 2 else -1
        return [seconds(command) for command in [bare, checked][::order]][::order]

    # The first pair fills the caches.
    times = [pair(turn) for turn in range(pairs + 1)][1:]
    costs = sorted(with_checks / without - 1 for without, with_checks in times)
    # The sign test's interval, which assumes nothing about the noise.
    outside = max(0, math.floor(pairs / 2 - 0.98 * math.sqrt(pairs) - 0.5))
    interval = f"{costs[outside]:+.1%} to {costs[-1 - outside]:+.1%}"
    return f"{name:10} bare {median(bare for bare, _ in times):5.2f} s  {median(costs):+.1%} ({interval})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clgdb", type=Path, default=HERE.parent / "target/release/clgdb")
    parser.add_argument("--pairs", type=int, default=40)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(WORKLOADS)}, or a command")
    options = parser.parse_args()
    if options.pairs < 6:
        parser.error("an interval needs at least 6 pairs")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
        for name in ("kernels", "transfers"):
            subprocess.run(
                ["cc", "-O2", "-o", f"{folder}/{name}", HERE / f"{name}.c", "-lOpenCL", "-lm"], check=True
            )
        for name in options.names or WORKLOADS:
            print(measure(name, options.clgdb, options.pairs), flush=True)


if __name__ == "__main__":
    main()
