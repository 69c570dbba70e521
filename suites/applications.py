#!/usr/bin/env python3
"""Runs real applications bare and under `clgdb run`, and compares their output, findings and time.

Example: suites/applications.py --driver pocl7 --on device ffmpeg tinygrad
"""

import argparse
import hashlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import comparison

from support.drivers import DRIVER_NAMES, driver_library
from support.programs import ROOT
from support.running import Clgdb, Finding, Result

FOLDER = ROOT / "target" / "suites" / "applications"
WORKLOADS = ROOT / "suites" / "workloads"
PYTHON = FOLDER / "venv" / "bin" / "python"
NUMPY = "numpy==2.4.6"
UNCHECKED_STATUS = 67


@dataclass(frozen=True)
class Application:
    command: Sequence[str | Path]
    debian_packages: Sequence[str] = ()
    python_packages: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    tolerance: float = 0
    """How far a number may be off, if two bare runs differ or a faulty kernel keeps the engine's results."""
    caches_binaries: bool = False
    """Whether a second run builds its programs from stored binaries, which clgdb cannot check."""


APPLICATIONS = {
    "ffmpeg": Application([sys.executable, WORKLOADS / "ffmpeg_filters.py"], debian_packages=["ffmpeg"]),
    "opencv": Application(
        [PYTHON, WORKLOADS / "opencv_images.py"],
        python_packages=[NUMPY, "opencv-python-headless==5.1.0.95"],
        # By default it takes only a GPU.
        env={"OPENCV_OPENCL_DEVICE": ":ALL:0"},
    ),
    "tinygrad": Application(
        [PYTHON, WORKLOADS / "tinygrad_training.py"],
        python_packages=[NUMPY, "tinygrad==0.14.0"],
        env={"DEV": "CL"},
        tolerance=1e-5,
        caches_binaries=True,
    ),
    "openmm": Application(
        [PYTHON, WORKLOADS / "openmm_dynamics.py"], python_packages=[NUMPY, "openmm==8.6.1"], tolerance=1e-3
    ),
    "hashcat": Application(
        [
            *("hashcat", "--quiet", "--force", "--potfile-disable", "--opencl-device-types=1,2,3"),
            "--backend-ignore-cuda",
            # With fixed sizes it does not time launches to tune them.
            *("--kernel-accel=8", "--kernel-loops=8", "--kernel-threads=1", "--optimized-kernel-enable"),
            *("--hash-type=0", "--attack-mode=3", hashlib.md5(b"gdb").hexdigest(), "?l?l?l"),
        ],
        debian_packages=["hashcat"],
        caches_binaries=True,
    ),
}


def install(applications: Sequence[Application]) -> None:
    if packages := [package for each in applications for package in each.debian_packages]:
        comparison.install(packages)
    if packages := [package for each in applications for package in each.python_packages]:
        if not PYTHON.exists():
            subprocess.run([sys.executable, "-m", "venv", FOLDER / "venv"], check=True)
        pip = [str(PYTHON), "-m", "pip", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", *packages], check=True)


def is_close(expected: str, got: str, tolerance: float) -> bool:
    try:
        return expected == got or abs(float(expected) - float(got)) <= tolerance
    except ValueError:
        return False


def differences(bare: Result, checked: Result, tolerance: float) -> Iterator[str]:
    for lines in zip_longest(bare.stdout.splitlines(), checked.stdout.splitlines(), fillvalue=""):
        words = list(zip_longest(*(line.split() for line in lines), fillvalue="nothing"))
        if wrong := [pair for pair in words if not is_close(pair[0], pair[1], tolerance)]:
            label, (expected, got) = words[0][0], wrong[0]
            yield f"{label}: {len(wrong)} values differ, such as {got} for the bare {expected}"


def describe(finding: Finding) -> str:
    kernel = f" in {finding['kernel']['name']}" if "kernel" in finding else ""
    return f"{finding['kind']}{kernel}: {finding['message']}"


def checked_launches(result: Result) -> int:
    return result.engine_launches + result.twin_launches


class Comparison:
    """The runs of one application. Each method prints what it saw, and gives what is wrong."""

    def __init__(self, name: str, folder: Path, how: argparse.Namespace) -> None:
        self.name, self.application, self.how = name, APPLICATIONS[name], how
        self.clgdb = Clgdb(how.clgdb.resolve().parent, folder)
        self.is_repeatable = True
        self.seconds = 0.0
        """Of the last run."""

    def problems(self) -> Iterator[str]:
        try:
            bare = self.run("bare", home="bare")
            if bare.status != 0 or not bare.stdout:
                yield f"the bare run ends with status {bare.status}: {bare.stderr[-1000:]}"
                return
            if self.application.tolerance:
                self.is_repeatable = self.run("bare", home="bare-again").stdout == bare.stdout
            if self.how.record:
                yield from self.recorded(bare)
                return
            yield from self.with_empty_cache(bare)
            if self.application.caches_binaries:
                yield from self.with_warm_cache(bare)
        except subprocess.TimeoutExpired:
            yield f"a run takes over {self.how.timeout:g} s"

    def run(self, label: str, home: str) -> Result:
        """The application's own caches are in `home`. PoCL's cache lasts from one run to the next."""
        folder = self.clgdb.folder / home
        folder.mkdir(exist_ok=True)
        env = {name: folder for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")}
        env["POCL_CACHE_DIR"] = FOLDER / "pocl-cache"
        options = ["--check", "none", "--record", "recording"] if self.how.record else ["--on", self.how.on]
        checked = partial(self.clgdb.run, options=options)
        start = self.clgdb.bare if label == "bare" else checked
        began = time.monotonic()
        result = start(
            *self.application.command,
            env={**env, **self.application.env},
            driver=self.how.driver,
            timeout=self.how.timeout,
        )
        seconds = self.seconds = time.monotonic() - began
        (FOLDER / f"{self.name}-{label}.log").write_text(result.stdout + result.stderr)
        launches = "" if label == "bare" else f", {checked_launches(result)} launches checked"
        print(f"{self.name}, {label}: {seconds:.1f} s, status {result.status}{launches}", flush=True)
        return result

    def unknown_findings(self, result: Result) -> list[Finding]:
        known = tomllib.loads((WORKLOADS / "findings.toml").read_text()).get(self.name, [])
        reasons = [
            next((entry["reason"] for entry in known if re.match(entry["finding"], describe(finding))), None)
            for finding in result.faults
        ]
        for reason in dict.fromkeys(filter(None, reasons)):
            print(f"  known, {reasons.count(reason)} times: {reason}")
        return [finding for finding, reason in zip(result.faults, reasons, strict=True) if not reason]

    def wrong_ending(self, result: Result, status_without_errors: int) -> Iterator[str]:
        has_errors = any(finding["severity"] == "error" for finding in result.faults)
        if result.status != (expected := 66 if has_errors else status_without_errors):
            yield f"the status is {result.status}, not {expected}"

    def wrong_output(self, bare: Result, result: Result) -> Iterator[str]:
        has_faulty_kernel = any(
            "kernel" in finding and finding["severity"] == "error" for finding in result.faults
        )
        is_exact = self.is_repeatable and not has_faulty_kernel
        return differences(bare, result, 0 if is_exact else self.application.tolerance)

    def recorded(self, bare: Result) -> Iterator[str]:
        """Compares the medians of three runs, each with warm caches."""
        yield from self.wrong_output(bare, self.run("clgdb", home="clgdb"))
        times: dict[str, list[float]] = {"bare": [], "clgdb": []}
        for label in [*times] * 3:
            result = self.run(label, home=label)
            times[label].append(self.seconds)
        yield from (line for line in result.stderr.splitlines() if "the recording" in line)
        size = sum(file.stat().st_size for file in (self.clgdb.folder / "recording").iterdir())
        plain, recorded = map(statistics.median, times.values())
        print(f"  recording takes {recorded / plain:.2f} times the bare {plain:.1f} s, and {size >> 20} MiB")

    def with_empty_cache(self, bare: Result) -> Iterator[str]:
        result = self.run("clgdb", home="clgdb")
        yield from self.wrong_output(bare, result)
        # An unchecked launch is a finding too, of the kind `unsupported`.
        yield from map(describe, self.unknown_findings(result))
        yield from self.wrong_ending(result, 0)
        if not checked_launches(result):
            yield "no launch was checked"

    def with_warm_cache(self, bare: Result) -> Iterator[str]:
        result = self.run("warm-cache", home="bare")
        yield from self.wrong_output(bare, result)
        if (kinds := [finding["kind"] for finding in self.unknown_findings(result)]) != ["unsupported"]:
            yield f"a warm cache gives {len(kinds)} findings, not one `unsupported`: {kinds[:3]}"
        yield from self.wrong_ending(result, UNCHECKED_STATUS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="APPLICATION", help=f"{', '.join(APPLICATIONS)}; by default all")
    add("--driver", default="pocl", help=f"{', '.join(DRIVER_NAMES)}, or an ICD library's path")
    add("--on", default="auto", choices=["auto", "device", "engine"], help="as for clgdb run")
    add("--record", action="store_true", help="time `--record` with no check, instead")
    add("--timeout", type=float, default=900, metavar="SECONDS", help="the limit for one run")
    add("--clgdb", type=Path, default=ROOT / "target/release/clgdb", metavar="PROGRAM")
    how = parser.parse_args()
    if unknown := [name for name in how.names if name not in APPLICATIONS]:
        parser.error(f"{unknown[0]} is none of {', '.join(APPLICATIONS)}")
    if not how.clgdb.is_file():
        parser.error(f"{how.clgdb} is missing; run `cargo build --release`")
    try:
        driver_library(how.driver)
    except AssertionError as error:
        parser.error(str(error))
    return how


def main() -> None:
    how = parse_arguments()
    names = how.names or list(APPLICATIONS)
    FOLDER.mkdir(parents=True, exist_ok=True)
    install([APPLICATIONS[name] for name in names])
    failed = set()
    for name in names:
        with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as folder:
            for problem in Comparison(name, Path(folder), how).problems():
                print(f"  FAILED: {problem}", flush=True)
                failed.add(name)
    print(f"{len(names) - len(failed)} of {len(names)} applications pass; the logs are in {FOLDER}")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
