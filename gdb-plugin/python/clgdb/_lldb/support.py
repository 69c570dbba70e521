"""Small helpers over LLDB's Python interface."""

import itertools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import lldb

from .._native import PROBE_SYMBOL, Error

if TYPE_CHECKING:
    from .backend import LldbBackend

_numbers = itertools.count()


def published(thing: object) -> str:
    """A name by which LLDB can find `thing`: it takes callbacks and classes only by name."""
    name = f"_published_{next(_numbers)}"
    setattr(sys.modules[__name__], name, thing)
    return f"clgdb._lldb.support.{name}"


FIRST_INTERNAL_ID = 2**31
"""LLDB's own breakpoints have negative ids, which a stop's data gives as unsigned."""

TRAP_NAME = "clgdb"
"""LLDB's Python cannot hide a breakpoint. Those with this name are at least not listed or deleted."""


def make_trap(
    backend: "LldbBackend", trap: lldb.SBBreakpoint, on_hit: Callable[[lldb.SBFrame], bool]
) -> None:
    """Makes `trap` a breakpoint of clgdb's own. `on_hit` tells whether to stop."""

    def callback(frame: lldb.SBFrame, location: object, _: object) -> bool:
        thread, address = frame.thread, frame.pc
        with backend.at(frame):
            stops = on_hit(frame)
        if not stops:
            backend.causes.note_passing(thread, address)
        return stops

    trap.AddName(TRAP_NAME)
    trap.SetScriptCallbackFunction(published(callback))


def holds_kernels(module: lldb.SBModule) -> bool:
    return "clgdb" in (module.file.basename or "") and bool(module.FindSymbol(PROBE_SYMBOL).IsValid())


def check(error: lldb.SBError) -> None:
    if error.Fail():
        raise Error(last_line(error.GetCString() or "LLDB gave no reason"))


def last_line(message: str) -> str:
    """The line of one of LLDB's messages that says what is wrong."""
    lines = [line for line in message.splitlines() if "error: " in line and not line.rstrip().endswith(":")]
    line = (lines or message.strip().splitlines() or [""])[0].rpartition("error: ")[2]
    return line.rpartition(">:")[2].lstrip("0123456789: ")


def quoted(word: str) -> str:
    """`word` as one argument of a command."""
    return '"' + "".join("\\" + it if it in '\\"`' else it for it in word) + '"'
