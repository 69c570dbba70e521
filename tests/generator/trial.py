"""Runs one generated program bare and under `clgdb run`, and says how the two runs differ."""

import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from generator import graphs, kernels
from support.drivers import has_feature
from support.programs import ROOT
from support.running import Clgdb, Result

GENERATORS = {"kernel": kernels.generate, "graph": graphs.generate}
FEATURES = ["cl_khr_fp64", "images", "out-of-order", "svm", "fine-svm"]
FAILURES = ROOT / "target" / "suites" / "generated"


@dataclass(frozen=True)
class Failure:
    text: str
    is_the_drivers: bool = False
    """The bare run failed, or a second driver agrees with clgdb."""


def differences(bare: Result, checked: Result) -> list[tuple[str, str]]:
    pairs = zip_longest(bare.stdout.splitlines(), checked.stdout.splitlines(), fillvalue="(nothing)")
    return [(expected, got) for expected, got in pairs if expected != got]


@dataclass(frozen=True)
class Trial:
    generator: str
    seed: int
    driver: str
    options: Sequence[str] = ()
    """Of `clgdb run`. With none, a generated kernel gets `--engine`, so that its results are the engine's."""
    second_driver: str | None = None
    timeout: float = 90

    def run(self, clgdb: Clgdb) -> Failure | None:
        """A program that fails is kept, and the failure's text says where."""
        features = {feature for feature in FEATURES if has_feature(self.driver, feature)}
        if self.driver == "rusticl":
            # In 22.3 a command that has ended may still seem to wait, until the host waits for that very one.
            features.add("stale-statuses")
        program = GENERATORS[self.generator](self.seed, features)
        folder = clgdb.folder / f"{self.generator}-{self.seed}-{Path(self.driver).name}"
        folder.mkdir()
        (folder / "program.c").write_text(program.text)
        for header in Path(__file__).parent.glob("*.h"):
            shutil.copy(header, folder)
        subprocess.run(
            ["cc", "-g", "-pthread", "program.c", "-o", "program", "-lOpenCL"], cwd=folder, check=True
        )

        if not (failure := self.compare(clgdb, folder / "program", program.launches)):
            return None
        kept = shutil.copytree(folder, FAILURES / folder.name, dirs_exist_ok=True)
        again = [
            "suites/generated.py",
            "--driver",
            self.driver,
            "--only",
            self.generator,
            "--seeds",
            str(self.seed),
        ]
        again += ["--", *self.options] if self.options else []
        text = f"{failure.text}\nThe program is in {kept}. To run it again: {shlex.join(again)}"
        return Failure(text, failure.is_the_drivers)

    def compare(self, clgdb: Clgdb, program: Path, launches: int) -> Failure | None:
        try:
            bare = clgdb.bare(program, driver=self.driver, timeout=self.timeout)
        except subprocess.TimeoutExpired:
            return Failure("the bare run hangs", is_the_drivers=True)
        if bare.status != 0:
            output = f"{bare.stdout[-500:]}{bare.stderr[-500:]}"
            return Failure(f"the bare run ends with status {bare.status}:\n{output}", is_the_drivers=True)
        options = self.options or (["--engine"] if self.generator == "kernel" else [])
        try:
            checked = clgdb.run(program, options=options, driver=self.driver, timeout=self.timeout)
        except subprocess.TimeoutExpired:
            return Failure("the run under clgdb hangs")
        if (
            checked.status != 0
            or checked.faults
            or checked.engine_launches + checked.twin_launches != launches
        ):
            return Failure(
                f"a program of {launches} launches has status {checked.status}:\n{checked.stderr[-3000:]}"
            )
        if not (changed := differences(bare, checked)):
            return None
        text = f"{len(changed)} lines differ, first:\n  bare:  {changed[0][0]}\n  clgdb: {changed[0][1]}"
        if self.second_driver:
            second = clgdb.bare(program, driver=self.second_driver, timeout=self.timeout).stdout.splitlines()
            if all(got in second for _, got in changed):
                return Failure(f"{text}\n{self.second_driver} agrees with clgdb", is_the_drivers=True)
        return Failure(text)
