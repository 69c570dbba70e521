"""Reads what a program in tests/cases expects. `test_cases.py` describes the format."""

import re
import shlex
from pathlib import Path

from support.programs import CASES, marked_lines
from support.running import Result

KERNEL_KINDS = {"out-of-bounds", "data-race", "barrier-divergence", "uninitialized", "access-flags"}
ENGINE_FOLDERS = {"kernel", "unwritten"}


def all_cases(folder: Path = CASES) -> list[Path]:
    return sorted([*folder.rglob("*.c"), *folder.rglob("*.cpp")])


def directives(case: Path, name: str) -> list[str]:
    return re.findall(rf"^// {name}: *(.*?) *$", case.read_text(errors="replace"), re.MULTILINE)


def is_about_kernels(case: Path) -> bool:
    [kind] = directives(case, "expect")
    return case.parent.name in ENGINE_FOLDERS or (case.parent == CASES and kind in {*KERNEL_KINDS, "none"})


def names(directive: str) -> list[str]:
    return directive.partition("(")[0].split()


def options_of(case: Path) -> list[str]:
    return shlex.split(" ".join(directives(case, "options")))


def places(result: Result) -> set[tuple[str, str | None, int | None]]:
    """The kind, the file and the line of each fault."""
    located = [(fault["kind"], fault.get("location", {})) for fault in result.faults]
    return {(kind, place.get("file"), place.get("line")) for kind, place in located}


def expected_places(case: Path) -> set[tuple[str, str, int]]:
    [kind] = directives(case, "expect")
    if kind == "none":
        return set()
    assert marked_lines(case), "the case has no marked line"
    return {(kind, str(case), line) for line in marked_lines(case)}
