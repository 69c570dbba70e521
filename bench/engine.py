#!/usr/bin/env python3
"""Measures the engine beside PoCL, and the kernel checks beside Oclgrind.

Usage: bench/engine.py [--build target/release] [--runs 5] [PART...]
The parts are speed, checks, bounds, memory, shadow, launches and queued.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

ROOT = Path(__file__).resolve().parents[1]
WHOLE = "whole process"
# At SCALE 1, saxpy has two buffers of this many bytes.
SAXPY_BYTES = 2 * 4 << 18


@dataclass
class Run:
    seconds: dict[str, float]
    peak_bytes: int


@dataclass
class Bench:
    folder: Path
    build: Path
    runs: int

    def clgdb(self, *options: str) -> list[str]:
        return [str(self.build / "clgdb"), "run", "--on", "engine", *options, "--"]

    def once(self, launcher: list[str], program: str, *arguments: str) -> Run:
        environment = {**os.environ, "CLGDB_CACHE_DIR": str(self.folder / "cache")}
        command = [*launcher, str(self.folder / program), *arguments]
        start = time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as child:
            assert child.stdout
            output = child.stdout.read().decode()
            _, status, usage = os.wait4(child.pid, 0)
        whole = time.perf_counter() - start
        if status != 0 or "unsupported" in output or "cannot be checked on the device" in output:
            raise SystemExit(f"{' '.join(command)} failed:\n{output}")
        times = re.findall(r"^(\w+) .*?([\d.]+) s(?: ok)?$", output, re.MULTILINE)
        return Run({**{name: float(seconds) for name, seconds in times}, WHOLE: whole}, usage.ru_maxrss << 10)

    def typical(self, launcher: list[str], program: str, *arguments: str) -> dict[str, float]:
        """The median of each time, after a run that fills the caches."""
        runs = [self.once(launcher, program, *arguments).seconds for _ in range(self.runs + 1)][1:]
        return {name: median(run[name] for run in runs) for name in runs[0]}


def compile_programs(folder: Path, *programs: str) -> None:
    for program in programs:
        source = ROOT / "bench" / f"{program}.c"
        subprocess.run(["cc", "-O2", "-g", source, "-o", folder / program, "-lOpenCL", "-lm"], check=True)


def compare(names: tuple[str, str], first: dict[str, float], second: dict[str, float]) -> None:
    print(f"{'':16}{names[0]:>12}{names[1]:>12}{'ratio':>9}")
    ratios = {name: first[name] / second[name] for name in first}
    for name, ratio in ratios.items():
        print(f"{name:16}{first[name] * 1e3:9.1f} ms{second[name] * 1e3:9.1f} ms{ratio:8.1f}x")
    mean = geometric_mean(ratios[name] for name in first if name != WHOLE)
    print(f"{'geometric mean of the kernels':40}{mean:8.1f}x")


def speed(bench: Bench) -> None:
    """The engine with no checks, beside the driver, at SCALE 16"""
    engine = bench.typical(bench.clgdb("--engine", "--check", "none"), "kernels", "16")
    compare(("engine", "driver"), engine, bench.typical([], "kernels", "16"))


def checks(bench: Bench) -> None:
    """Every check, beside oclgrind --data-races --uninitialized"""
    peer = bench.once(["oclgrind", "--data-races", "--uninitialized"], "kernels").seconds
    compare(("Oclgrind", "engine"), peer, bench.typical(bench.clgdb("--engine"), "kernels"))
    print("With the driver's run of each launch after the engine's:")
    compare(("Oclgrind", "clgdb"), peer, bench.typical(bench.clgdb(), "kernels"))


def bounds(bench: Bench) -> None:
    """Bounds alone, beside plain oclgrind"""
    peer = bench.once(["oclgrind"], "kernels").seconds
    compare(("Oclgrind", "clgdb"), peer, bench.typical(bench.clgdb("--check", "out-of-bounds"), "kernels"))


def memory(bench: Bench) -> None:
    """saxpy with every check: its time, and the peak memory beyond a bare run's"""
    for launcher in ([], bench.clgdb()):
        bench.once(launcher, "kernels", "1", "saxpy")
    for scale in (5, 50, 512):
        bare, checked = (
            bench.once(launcher, "kernels", str(scale), "saxpy") for launcher in ([], bench.clgdb())
        )
        size = scale * SAXPY_BYTES
        each = (checked.peak_bytes - bare.peak_bytes) / size
        print(
            f"{size >> 20:5} MiB of buffers{checked.seconds['saxpy']:8.3f} s{each:6.1f} bytes for each byte"
        )


def shadow(bench: Bench) -> None:
    """The worst cases with every check: the peak memory beyond a bare run's, for each byte beyond 1 KiB"""

    def extra(kibibytes: int, kernel: str) -> float:
        runs = 5 * bench.runs if kibibytes <= 1 << 10 else 1
        bare, checked = (
            median(bench.once(launcher, "shadow", str(kibibytes), kernel).peak_bytes for _ in range(runs))
            for launcher in ([], bench.clgdb())
        )
        return checked - bare

    fixed = {kernel: extra(1, kernel) for kernel in ("most", "every", "scatter")}
    print(f"{'':23}", *(f"{kernel:>10}" for kernel in fixed))
    print(f"{1:8} KiB of buffers", *(f"{whole / 2**20:6.1f} MiB" for whole in fixed.values()))
    # With 8,256 KiB each buffer is just over 1 MiB, the size that NVIDIA's driver packs worst.
    for kibibytes in (256, 1 << 10, 8256, 10 << 10, 100 << 10, 1 << 20):
        each = ((extra(kibibytes, kernel) - least) / (kibibytes << 10) for kernel, least in fixed.items())
        print(f"{kibibytes:8} KiB of buffers", *(f"{figure:10.2f}" for figure in each), flush=True)


def launches(bench: Bench) -> None:
    """Building and first launching a kernel of 200 lines; and a small launch with its wait"""
    print(f"{'':16}{'first':>12}{'cached':>12}{'small':>12}")
    launchers = {
        "driver": [],
        "no checks": bench.clgdb("--engine", "--check", "none"),
        "all checks": bench.clgdb(),
    }
    for name, launcher in launchers.items():
        warm, cold = bench.typical(launcher, "launches"), []
        for _ in range(bench.runs):
            shutil.rmtree(bench.folder / "cache", ignore_errors=True)
            cold.append(bench.once(launcher, "launches").seconds["first"])
        print(
            f"{name:16}{median(cold) * 1e3:9.0f} ms{warm['first'] * 1e3:9.0f} ms{warm['small'] * 1e6:9.0f} µs"
        )


def queued(bench: Bench) -> None:
    """Tiny launches with every check: many behind a user event, and ten on a large buffer of so many MiB"""
    print(f"{'':20}{'driver':>12}{'clgdb':>12}")
    rows = [("held", count) for count in (10_000, 20_000, 40_000)]
    for kind, amount in rows + [
        (kind, size) for kind in ("plain", "closed", "unaligned") for size in (50, 500)
    ]:
        times = (
            median(
                bench.once(launcher, "queued", kind, str(amount)).seconds["launches"]
                for _ in range(bench.runs)
            )
            for launcher in ([], bench.clgdb())
        )
        print(f"{kind:12}{amount:8}", *(f"{seconds * 1e3:8.1f} ms" for seconds in times), flush=True)


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {
        part.__name__: part for part in (speed, checks, bounds, memory, shadow, launches, queued)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("parts", nargs="*", metavar="PART")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        compile_programs(Path(folder), "kernels", "launches", "queued", "shadow")
        for name in options.parts or parts:
            print(f"\n{parts[name].__doc__}", flush=True)
            parts[name](Bench(Path(folder), options.build.resolve(), options.runs))


if __name__ == "__main__":
    main()
