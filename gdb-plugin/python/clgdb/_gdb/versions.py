"""What gdb 13 offers to Python and gdb 12 does not."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

import gdb

from .support import execute, holds_kernels, path_text

HAS_LOCATIONS = hasattr(gdb, "BreakpointLocation")
_ROW = re.compile(r"^\d+(?:\.(\d+))? .*? ([ynN])[*-]? +(0x[0-9a-f]+) ", re.MULTILINE)


class Location(Protocol):
    """The used part of `gdb.BreakpointLocation`."""

    enabled: bool

    @property
    def address(self) -> int: ...
    @property
    def source(self) -> tuple[str, int] | None: ...
    @property
    def fullname(self) -> str | None: ...


class _ListedLocation:
    def __init__(self, breakpoint: int, row: re.Match[str]) -> None:
        self._name, self._enabled = f"{breakpoint}.{row[1] or 1}", row[2] == "y" or not row[1]
        self.address = int(row[3], 16)
        place = gdb.find_pc_line(self.address)
        self.fullname = path_text(place.symtab.fullname) if place.symtab else None
        self.source = (self.fullname, place.line) if self.fullname else None

    @property
    def enabled(self) -> bool:
        return self._enabled

    @enabled.setter
    def enabled(self, value: bool) -> None:
        self._enabled = value
        execute(f"{'enable' if value else 'disable'} {self._name}")


def locations(breakpoint: gdb.Breakpoint) -> Sequence[Location]:
    """Unless `HAS_LOCATIONS`, this runs a command, and gives none for an internal breakpoint."""
    if HAS_LOCATIONS:
        return breakpoint.locations
    listing = execute(f"info breakpoints {breakpoint.number}") if breakpoint.visible else ""
    return [_ListedLocation(breakpoint.number, row) for row in _ROW.finditer(listing)]


def print_options() -> dict[str, Any]:
    """Those of the value that is being printed."""
    return dict(getattr(gdb, "print_options", dict)())


def is_in_kernel() -> bool:
    """Whether the selected frame is one of OpenCL C."""
    with suppress(gdb.error):
        frame = gdb.selected_frame()
        if hasattr(frame, "language"):
            return str(frame.language()) == "opencl"  # type: ignore[no-untyped-call]
        symtab = frame.find_sal().symtab
        return bool(symtab) and holds_kernels(symtab.objfile)
    return False
