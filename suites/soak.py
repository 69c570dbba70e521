#!/usr/bin/env python3
"""Has threads make, use and release every kind of object for a long time, bare and under clgdb.

A driver may leak by itself, so memory is flat if it grows no faster for each round than in the bare run.
"""

import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import every_object

THREADS, REPEATS = 4, 50
MIB = 1 << 20
SLACK = {"heap": 2 * MIB, "resident": 8 * MIB}
"""By how much each may differ with what the threads and the allocator happen to hold."""


@dataclass
class Course:
    """The second half of a run; in the first, pools and caches fill. Pairs are for its two halves."""

    rounds: int
    span: float
    """The rounds between the two figures of a pair."""
    resident: tuple[float, float]
    heap: tuple[float, float]

    @staticmethod
    def read(output: str) -> "Course":
        samples = [[int(word) for word in line.split()[1::2]] for line in output.splitlines()[:-1]]
        quarter = len(samples) // 4
        if quarter < 2:
            sys.exit("the run was too short to tell anything")
        parts = samples[-2 * quarter : -quarter], samples[-quarter:]
        early, late = ([statistics.median(column) for column in zip(*part, strict=True)] for part in parts)
        return Course(samples[-1][1], late[1] - early[1], (early[2], late[2]), (early[3], late[3]))

    def growth(self, measure: str) -> float:
        """In bytes for each round."""
        early, late = self.heap if measure == "heap" else self.resident
        return (late - early) / self.span

    def outgrows(self, bare: "Course") -> bool:
        excess = {measure: self.growth(measure) - max(bare.growth(measure), 0) for measure in SLACK}
        return any(excess[measure] * self.span > slack for measure, slack in SLACK.items())

    def __str__(self) -> str:
        growth = self.growth("heap")
        resident, heap = (
            f"{early / MIB:.1f} to {late / MIB:.1f} MiB" for early, late in (self.resident, self.heap)
        )
        return f"{self.rounds} rounds; resident {resident}; heap in use {heap}, {growth:+.0f} bytes a round"


def main() -> None:
    parser = every_object.new_parser(__doc__, ["host", "engine"])
    parser.add_argument("--seconds", type=int, default=600, metavar="N", help="the runs go on side by side")
    how = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as folder:
        program = every_object.build_program(Path(folder))
        command = [str(program), str(THREADS), f"{how.seconds}s", str(REPEATS)]
        wrappers: dict[str, list[str]] = {"bare": []}
        wrappers |= {mode: [how.clgdb, "run", *every_object.MODES[mode], "--"] for mode in how.modes}
        outputs = {name: Path(folder) / name for name in wrappers}
        runs = {
            name: subprocess.Popen([*wrapper, *command], cwd=folder, stdout=outputs[name].open("w"))
            for name, wrapper in wrappers.items()
        }
        if failed := [f"{name} ended with {run.returncode}" for name, run in runs.items() if run.wait() != 0]:
            sys.exit("; ".join(failed))
        courses = {name: Course.read(file.read_text()) for name, file in outputs.items()}
    growing = [name for name, course in courses.items() if course.outgrows(courses["bare"])]
    for name, course in courses.items():
        print(f"{name}: {course}: {'GROWS' if name in growing else 'flat'}")
    sys.exit(bool(growing))


if __name__ == "__main__":
    main()
