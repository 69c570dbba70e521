#!/usr/bin/env python3
"""Runs a program that uses every kind of object under clgdb and Valgrind's memcheck.

An error is clgdb's unless the program has one like it without clgdb, as drivers do, or it lies in
the dynamic linker.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import comparison
import every_object

MEMCHECK = ["valgrind", "--xml=yes", "--num-callers=40", "--leak-check=full", "--show-leak-kinds=definite"]
# PoCL starts a linker, and clgdb its compiler. Without this, their logs would mix with the program's.
MEMCHECK += ["--child-silent-after-fork=yes", "--read-inline-info=no"]
LIKENESS = 3
"""Two errors are alike if their kind and this many innermost frames are."""


def describe(error: ElementTree.Element) -> tuple[str, ...]:
    frames = (
        f"{frame.findtext('fn', '?')} in {Path(frame.findtext('obj', '?')).name}"
        for frame in error.iterfind("stack[1]/frame")
    )
    return (error.findtext("kind", ""), *frames)


def errors_under(wrapper: list[str], program: Path) -> set[tuple[str, ...]]:
    log = program.with_name("memcheck.xml")
    run = subprocess.run(
        [*wrapper, *MEMCHECK, f"--xml-file={log}", program],
        cwd=program.parent,
        capture_output=True,
        text=True,
    )
    if (run.returncode, run.stdout) != (0, "ok\n") or "[unsupported]" in run.stderr:
        sys.exit(f"the program ends with {run.returncode}:\n{run.stdout}{run.stderr}")
    errors = map(describe, ElementTree.parse(log).iter("error"))
    return {error for error in errors if not any(" in ld-linux" in frame for frame in error[1:3])}


def main() -> None:
    how = every_object.new_parser(__doc__, list(every_object.MODES)).parse_args()
    comparison.install(["valgrind"])
    count = 0
    with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as folder:
        program = every_object.build_program(Path(folder))
        usual = {error[: 1 + LIKENESS] for error in errors_under([], program)}
        for mode in how.modes:
            errors = errors_under([how.clgdb, "run", *every_object.MODES[mode], "--"], program)
            new = sorted(error for error in errors if error[: 1 + LIKENESS] not in usual)
            print(
                f"{mode}: {len(new)} errors that the bare run lacks",
                *("\n    ".join(error) for error in new),
                sep="\n",
                flush=True,
            )
            count += len(new)
    sys.exit(count > 0)


if __name__ == "__main__":
    main()
