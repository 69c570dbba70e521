#!/usr/bin/env python3
"""Measures `--on device` beside the bare kernel, on the first device that the loader finds.

Usage: bench/device.py [--build target/release] [--runs 3] [--scale 64] [--launches 50]
                       [--check LIST] [PART...]
The parts are kernels, compiling, launches, debugger, recording, memory and sanitizer.
The last three run only if they are named. `memory` needs a CPU's driver, and `sanitizer` CUDA.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from engine import ROOT, WHOLE, Bench, compile_programs

# Drivers keep compiled kernels, and a first launch must not find them.
WITHOUT_DRIVER_CACHE = [
    "env",
    "CUDA_CACHE_DISABLE=1",
    "POCL_KERNEL_CACHE=0",
    "MESA_SHADER_CACHE_DISABLE=true",
]


def kernels_in(times: dict[str, float]) -> list[str]:
    return [name for name in times if name != WHOLE and "first" not in name]


def kernels(bench: Bench, checked: list[str], how: argparse.Namespace) -> None:
    """Repeated launches of each kernel, and its first launch with warm caches"""
    arguments = ["kernels", str(how.scale), "all", str(how.launches)]
    bare, twin = (bench.typical(launcher, *arguments) for launcher in ([], checked))
    ratios = {name: twin[name] / bare[name] for name in kernels_in(bare)}
    print(f"{'':12}{'bare':>13}{'checked':>13}{'ratio':>8}{'first, bare':>14}{'checked':>11}")
    for name, ratio in ratios.items():
        repeated = "".join(f"{times[name] * 1e6:10.1f} µs" for times in (bare, twin))
        first = "".join(f"{times[f'first_{name}'] * 1e3:8.1f} ms" for times in (bare, twin))
        print(f"{name:12}{repeated}{ratio:8.2f}   {first}")
    print(f"{'geometric mean':38}{geometric_mean(ratios.values()):8.2f}")


def recording(bench: Bench, checked: list[str], how: argparse.Namespace) -> None:
    """The same with `--record` in place of the checks"""
    kernels(bench, bench.clgdb("--check", "none", "--record", str(bench.folder / "recording")), how)


def compiling(bench: Bench, checked: list[str], how: argparse.Namespace) -> None:
    """Building and launching each kernel alone, and then its twin, with clgdb's cache but not the driver's"""
    print(f"{'':12}{'kernel':>11}{'twin':>11}{'ratio':>8}")
    ratios = []
    for name in kernels_in(bench.once([], "kernels", "1", "all").seconds):
        # The two take turns, so that a busy spell slows both.
        runs = [
            [bench.once([*WITHOUT_DRIVER_CACHE, *it], "kernels", "1", name, "1") for it in ([], checked)]
            for _ in range(bench.runs + 1)
        ][1:]
        bare, both = (
            median(run.seconds[f"first_{name}"] for run in side) for side in zip(*runs, strict=True)
        )
        twin = both - bare
        ratios.append(twin / bare)
        print(f"{name:12}{bare * 1e3:8.0f} ms{twin * 1e3:8.0f} ms{twin / bare:8.2f}", flush=True)
    print(f"{'median':34}{median(ratios):8.2f}")


def memory(bench: Bench, checked: list[str], how: argparse.Namespace) -> None:
    """Peak memory beyond a bare run's, for each writable byte. On a CPU that includes the device's"""

    def extra(name: str, scale: int) -> int:
        bare, twin = (bench.once(it, "kernels", str(scale), name).peak_bytes for it in ([], checked))
        return twin - bare

    listing = subprocess.check_output([bench.folder / "kernels", "1", "all"], text=True)
    for name, items, *_ in map(str.split, listing.splitlines()):
        # The first run fills the caches, and the second gives the fixed part.
        _, small, large = (extra(name, scale) for scale in (2, 2, 2 + how.scale))
        print(f"{name:12}{(large - small) / (int(items) * how.scale * 4):8.2f}", flush=True)


def sanitizer(bench: Bench, checked: list[str], how: argparse.Namespace) -> None:
    """The same kernels in CUDA, bare and under compute-sanitizer's memcheck"""
    cuda = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    sources = [ROOT / "bench" / name for name in ("kernels.c", "cuda.c")]
    paths = [f"-I{cuda}/include", f"-L{cuda}/lib64", f"-L{cuda}/lib64/stubs", f"-Wl,-rpath,{cuda}/lib64"]
    libraries = ["-lcuda", "-lnvrtc", "-lm"]
    subprocess.run(["cc", "-O2", *sources, "-o", bench.folder / "cuda", *paths, *libraries], check=True)
    arguments = [str(how.scale), "all", str(how.launches)]
    times = {
        "CUDA": bench.typical([], "cuda", *arguments),
        "memcheck": bench.typical([str(cuda / "bin/compute-sanitizer")], "cuda", *arguments),
        "clgdb": bench.typical(checked, "kernels", *arguments),
    }
    ratios = {name: times["memcheck"][name] / times["clgdb"][name] for name in kernels_in(times["CUDA"])}
    print(f"{'':12}" + "".join(f"{name:>13}" for name in times) + f"{'memcheck / clgdb':>18}")
    for name, ratio in ratios.items():
        print(
            f"{name:12}" + "".join(f"{it[name] * 1e6:10.1f} µs" for it in times.values()) + f"{ratio:18.1f}"
        )
    print(f"{'geometric mean':51}{geometric_mean(ratios.values()):18.1f}")


def launches(bench: Bench, checked: list[str], how: argparse.Namespace) -> None:
    """Building and first launching a kernel of 200 lines; a small launch with its wait, and in rows of 100"""
    print(f"{'':16}{'no caches':>12}{'only clgdb':>12}{'cached':>12}{'small':>12}{'in rows':>12}")
    launchers = {"bare": [], "host checks": bench.clgdb("--check", "host"), "checked": checked}
    for name, launcher in launchers.items():
        warm = bench.typical(launcher, "launches")
        shutil.rmtree(bench.folder / "cache", ignore_errors=True)
        cold, driver = (bench.once([*WITHOUT_DRIVER_CACHE, *launcher], "launches").seconds for _ in range(2))
        firsts = "".join(f"{times['first'] * 1e3:9.0f} ms" for times in (cold, driver, warm))
        print(f"{name:16}{firsts}{warm['small'] * 1e6:9.1f} µs{warm['queued'] * 1e6:9.1f} µs", flush=True)


def debugger(bench: Bench, checked: list[str], how: argparse.Namespace) -> None:
    """Repeated launches of each kernel, and a small launch with its wait, in gdb"""
    (bench.folder / "run.gdb").write_text("run\n")

    def in_gdb(place: str) -> list[str]:
        options = ["--on", place, "--engine-budget", "0", "--history", "0", "--check", how.check]
        return ["sh", "-c", f'exec "$@" < {bench.folder}/run.gdb', "sh", checked[0], "gdb", *options, "--"]

    launchers = {"bare": [], "no debugger": checked, "gdb, device": in_gdb("device")}
    arguments = ["kernels", str(how.scale), "all"]
    times = {name: bench.typical(it, *arguments, str(how.launches)) for name, it in launchers.items()}
    # A launch takes so long there that one is enough.
    launchers["gdb, engine"] = in_gdb("engine")
    times["gdb, engine"] = bench.once(launchers["gdb, engine"], *arguments, "1").seconds
    kernel_names = kernels_in(times["bare"])
    for name, launcher in launchers.items():
        times[name]["small"] = bench.typical(launcher, "launches")["small"]
    print(f"{'':16}" + "".join(f"{name:>15}" for name in times))
    for row in [*kernel_names, "small"]:
        print(f"{row:16}" + "".join(f"{column[row] * 1e6:12.0f} µs" for column in times.values()))
    ratios = (geometric_mean(it[row] / times["bare"][row] for row in kernel_names) for it in times.values())
    print(f"{'times bare':16}" + "".join(f"{ratio:15.2f}" for ratio in ratios))


def main() -> None:
    parts = {
        part.__name__: part for part in (kernels, compiling, launches, debugger, recording, memory, sanitizer)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=int, default=64)
    parser.add_argument("--launches", type=int, default=50)
    parser.add_argument("--check", default="host,out-of-bounds")
    parser.add_argument("parts", nargs="*", metavar="PART")
    how = parser.parse_args()
    if unknown := set(how.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        compile_programs(Path(folder), "kernels", "launches")
        bench = Bench(Path(folder), how.build.resolve(), how.runs)
        # With no budget, a check that the device lacks fails the run, and so does a kernel without a twin.
        checked = bench.clgdb("--on", "device", "--engine-budget", "0", "--check", how.check)
        heading = subprocess.check_output([Path(folder, "kernels"), "1", "none", "1"], text=True)
        print(f"{heading.strip()}; {os.cpu_count()} host cores; --check {how.check}")
        for name in how.parts or ["kernels", "compiling", "launches", "debugger"]:
            print(f"\n{parts[name].__doc__}", flush=True)
            parts[name](bench, checked, how)


if __name__ == "__main__":
    main()
