#!/usr/bin/env python3
"""Measures what the host checks add to frequent calls, and that their memory stays flat.

Usage: bench/api_calls.py [CLGDB]
Each figure is the median of eleven runs of api-calls.c, pinned to as many cores as it has threads.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLGDB = sys.argv[1] if len(sys.argv) > 1 else str(HERE.parent / "target/release/clgdb")
CHECKED = [CLGDB, "run", "--check", "host", "--"]
RUNS = 11


def measure(prefix: list[str], program: Path, threads: int, scale: float) -> dict[str, float]:
    """The elapsed nanoseconds for a call in each loop, and the peak memory."""
    command = ["taskset", "-c", f"0-{threads - 1}", *prefix, str(program), str(threads), str(scale)]
    rows = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[1:]
    return {words[0]: float(words[min(2, len(words) - 1)]) for words in map(str.split, rows)}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "api-calls"
        subprocess.run(["cc", "-O2", "-o", program, HERE / "api-calls.c", "-lOpenCL", "-pthread"], check=True)
        for threads in (1, 2):
            runs = [[measure(prefix, program, threads, 0.5) for prefix in ([], CHECKED)] for _ in range(RUNS)]
            for loop in list(runs[0][0])[:-1]:
                bare, checked = (statistics.median(run[side][loop] for run in runs) for side in (0, 1))
                cost = f"{checked - bare:+7.0f} ns {checked / bare:5.2f}x"
                print(f"{threads} thread(s) {loop:15} bare {bare:6.0f} ns  checked {checked:6.0f} ns {cost}")
        # Each unit of scale makes and releases 200,000 buffers and 50,000 events.
        for scale in (1, 40):
            peak = measure(CHECKED, program, 1, scale)["peak_rss_kib"]
            print(f"peak memory after {250_000 * scale:>10,} objects: {peak / 1024:.1f} MiB")


if __name__ == "__main__":
    main()
