"""Finds the private variables that the user changes at a stop in a kernel, for when the group runs again.

LLDB tells neither of a change nor of going on. So the work-item's frames are kept at each stop, and a
trap compares them once the `nop` that starts the line has run.
"""

from contextlib import suppress
from itertools import groupby

import lldb

from .._native import Error
from .._plugin import Plugin
from .backend import LldbBackend
from .support import make_trap

_LINE_START = bytes.fromhex("90 49 bb 0f 05 ff d3")
"""See core/engine/src/debug/marker.rs."""


class Edits:
    def __init__(self, plugin: Plugin, backend: LldbBackend) -> None:
        self._plugin, self._backend = plugin, backend
        self._traps: dict[int, lldb.SBBreakpoint] = {}
        self._kept = (0, b"")

    def follow(self, thread: lldb.SBThread) -> None:
        """Called at each stop."""
        for trap in self._traps.values():
            trap.SetEnabled(False)
        frame = thread.GetFrameAtIndex(0)
        with suppress(Error):
            if self._backend.read(frame.pc, len(_LINE_START)) == _LINE_START:
                end = max(outer.GetCFA() for outer in thread if outer.module == frame.module)
                self._kept = frame.sp, self._backend.read(frame.sp, end - frame.sp)
                trap = self._trap_at(frame.pc + 1)
                trap.SetThreadID(thread.id)
                trap.SetEnabled(True)

    def _trap_at(self, address: int) -> lldb.SBBreakpoint:
        if address not in self._traps:
            self._traps[address] = self._backend.target.BreakpointCreateByAddress(address)
            make_trap(self._backend, self._traps[address], self._compare)
        return self._traps[address]

    def _compare(self, frame: lldb.SBFrame) -> bool:
        self._traps[frame.pc].SetEnabled(False)
        start, before = self._kept
        with suppress(Error):
            after = self._backend.read(start, len(before))
            for differs, run in groupby(range(len(before)), lambda at: before[at] != after[at]):
                if differs:
                    offsets = list(run)
                    self._plugin.inspector.on_memory_changed(start + offsets[0], len(offsets))
        return False
