#!/usr/bin/env python3
"""Times stops and steps in kernels under gdb, beside the bare program under gdb.

Usage: bench/stepping.py [--build target/release] [--runs 5]
"""

import argparse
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


def line(label: str) -> str:
    lines = enumerate(KERNELS.read_text().splitlines(), 1)
    return next(f"{KERNELS.name}:{number}" for number, text in lines if text.endswith(f"// @{label}"))


@dataclass
class Bench:
    program: Path
    build: Path
    runs: int

    def gdb(
        self, launch: list[str], commands: list[str], expected: str, cold: bool = False
    ) -> tuple[float, str]:
        """One whole session: its seconds and its output. With `cold`, clgdb's cache starts empty."""
        plugin = ["-x", str(ROOT / "gdb-plugin" / "clgdb.py")] if commands != ["run"] else []
        options = [word for command in commands for word in ("-ex", command)]
        words = [
            "gdb",
            "-q",
            "-nx",
            "-batch",
            *plugin,
            *options,
            "--args",
            str(self.program),
            str(KERNELS),
            *launch,
        ]
        with tempfile.TemporaryDirectory() as empty:
            cache = empty if cold else str(self.program.parent / "cache")
            env = {**os.environ, "_CLGDB_BUILD": str(self.build), "CLGDB_CACHE_DIR": cache}
            start = time.perf_counter()
            done = subprocess.run(words, env=env, capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - start
        if expected not in done.stdout:
            raise SystemExit(f"gdb did not show '{expected}':\n{done.stdout}{done.stderr}")
        return seconds, done.stdout

    def session(self, launch: list[str], commands: list[str], expected: str, cold: bool = False) -> float:
        """The median of the runs, after one that fills the caches."""
        return statistics.median(
            [self.gdb(launch, commands, expected, cold)[0] for _ in range(self.runs + 1)][1:]
        )

    def each(self, group: int, before: list[str], commands: list[str]) -> float:
        """The median seconds that `commands` take together, in the last group of a reduction."""
        body = "; ".join(f"gdb.execute({command!r}, to_string=True)" for command in commands)
        clock = "__import__('time').perf_counter()"
        timed = f"python start = {clock}; {body}; print('took', {clock} - start)"
        stop = [f"cl break kernel reduce item {ITEMS - group}", "run", *before]
        _, text = self.gdb(["reduce", str(ITEMS), str(group)], stop + [timed] * STEPS, "took")
        return statistics.median(float(seconds) for seconds in re.findall(r"^took (\S+)", text, re.MULTILINE))


def report(bench: Bench) -> None:
    launch, last = ["ramp", str(ITEMS), "256"], ITEMS - 1
    bare = bench.session(launch, ["run"], "results ok")
    print(f"{'the bare program under gdb, to its end':58}{bare:7.2f} s")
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
            ("next, bt and info locals", [], ["next", "bt", "info locals"]),
            ("cl back", ["next"] * (STEPS + 1), ["cl back"]),
            ("cl print, compiled before", ["next"], ["cl print me"]),
        ]:
            print(f"{f'{name}, in a group of {group}':58}{bench.each(group, before, commands):7.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "launch"
        compile_command = ["cc", "-g", "-I", str(ROOT / "tests" / "cases"), str(PROGRAMS / "launch.c")]
        subprocess.run([*compile_command, "-o", str(program), "-lOpenCL"], check=True)
        report(Bench(program, options.build.resolve(), options.runs))


if __name__ == "__main__":
    main()
