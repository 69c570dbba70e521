#!/usr/bin/env python3
"""Times stops and steps in kernels under a debugger, beside the bare program under it.

Usage: bench/stepping.py [--build target/release] [--runs 5] [--debugger gdb]
"""

import argparse
import itertools
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "tests" / "programs" / "stepping"
KERNELS = PROGRAMS / "kernels.cl"
ITEMS = 1 << 20
STEPS = 10
BARE = {"gdb": "gdb -q -nx -batch -ex run --args", "lldb": "lldb-15 -x --batch -o run --"}
LOCALS = {"gdb": "info locals", "lldb": "frame variable"}


def line(label: str) -> str:
    lines = enumerate(KERNELS.read_text().splitlines(), 1)
    return next(f"{KERNELS.name}:{number}" for number, text in lines if text.endswith(f"// @{label}"))


@dataclass
class Bench:
    program: Path
    build: Path
    runs: int
    debugger: str

    def once(
        self, launch: list[str], commands: list[str], expected: str, cold: bool = False
    ) -> tuple[float, str]:
        """One whole session: its seconds and its output. With `cold`, clgdb's cache starts empty."""
        if commands:
            options = [word for command in commands for word in ("--ex", command)]
            start = [str(self.build / "clgdb"), self.debugger, "--batch", *options, "--"]
        else:
            start = BARE[self.debugger].split()
        words = [*start, str(self.program), str(KERNELS), *launch]
        with tempfile.TemporaryDirectory() as empty:
            env = {**os.environ, "CLGDB_CACHE_DIR": empty if cold else str(self.program.parent / "cache")}
            began = time.perf_counter()
            done = subprocess.run(words, env=env, capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - began
        if expected not in done.stdout:
            raise SystemExit(f"{self.debugger} did not show '{expected}':\n{done.stdout}{done.stderr}")
        return seconds, done.stdout

    def session(self, launch: list[str], commands: list[str], expected: str, cold: bool = False) -> float:
        """The median of the runs, after one that fills the caches."""
        return statistics.median(
            [self.once(launch, commands, expected, cold)[0] for _ in range(self.runs + 1)][1:]
        )

    def each(self, group: int, before: list[str], commands: list[str]) -> float:
        """The median seconds that `commands` take together, in the last group of a reduction."""
        python = "python" if self.debugger == "gdb" else "script"
        clock = f"{python} import time; print('clock', time.perf_counter())"
        stop = [f"cl break kernel reduce item {ITEMS - group}", "run", *before, clock]
        _, text = self.once(["reduce", str(ITEMS), str(group)], stop + [*commands, clock] * STEPS, "clock")
        times = [float(seconds) for seconds in re.findall(r"^clock (\S+)", text, re.MULTILINE)]
        return statistics.median(end - start for start, end in itertools.pairwise(times))


def report(bench: Bench) -> None:
    launch, last = ["ramp", str(ITEMS), "256"], ITEMS - 1
    bare = bench.session(launch, [], "results ok")
    print(f"{'the bare program, to its end':58}{bare:7.2f} s")
    stops = {
        "the last work-item by its id": f"cl break kernel ramp item {last}",
        "the last work-item by a condition": f"cl break {line('ramp-store')} if id == {last}",
    }
    for name, command in stops.items():
        for cold in (False, True):
            seconds = bench.session(launch, [command, "run"], f"work-item {last} of ramp", cold)
            print(
                f"{name + (', nothing cached' if cold else ''):58}{seconds:7.2f} s  ({seconds - bare:+.2f} s)"
            )
    for group in (256, 1024):
        for name, before, commands in [
            ("next, bt and the variables", [], ["next", "bt", LOCALS[bench.debugger]]),
            ("cl back", ["next"] * (STEPS + 1), ["cl back"]),
            ("cl print, compiled before", ["next"], ["cl print me"]),
        ]:
            print(f"{f'{name}, in a group of {group}':58}{bench.each(group, before, commands):7.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--debugger", choices=BARE, default="gdb")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "launch"
        compile_command = ["cc", "-g", "-I", str(ROOT / "tests" / "cases"), str(PROGRAMS / "launch.c")]
        subprocess.run([*compile_command, "-o", str(program), "-lOpenCL"], check=True)
        report(Bench(program, options.build.resolve(), options.runs, options.debugger))


if __name__ == "__main__":
    main()
