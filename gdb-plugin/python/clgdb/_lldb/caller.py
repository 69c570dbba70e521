"""LLDB's part in stopping in the user's frame, which `clgdb._caller` explains."""

from contextlib import suppress
from itertools import dropwhile

import lldb

from .._caller import Move, prepare_move, warn_of_lost
from .._native import Error
from .._plugin import Plugin, Report
from .._x86_64 import FRAME_REGISTERS, Registers
from .backend import LldbBackend
from .moments import Moment
from .support import make_trap


class Caller:
    def __init__(self, plugin: Plugin, backend: LldbBackend) -> None:
        self._plugin, self._backend = plugin, backend
        self._moved: dict[int, Move] = {}
        """By thread, until it has been led to the stub."""
        self._put_off: tuple[int, Report] | None = None
        self._to_select: tuple[lldb.SBThread, int] | None = None
        backend.moments.connect(self._before)
        backend.after_stop = self._select

    def show(self, thread: lldb.SBThread, report: Report) -> None:
        """Called at the library's stop function. If the thread cannot be moved, only selects the frame."""
        address = report.return_address
        if self._backend.was_attached():
            # LLDB may leave such a process with no warning, and a moved thread could not go on by itself.
            self._put_off = thread.id, report
        else:
            address = self._move(thread, report) or address
        calling = list(dropwhile(lambda frame: frame.pc != address, thread))
        line = (report.caller or {}).get("line")
        for frame in calling:
            if frame.line_entry.line == line or not frame.IsInlined():
                self._to_select = thread, frame.idx
                thread.SetSelectedFrame(frame.idx)
                break

    def _select(self) -> None:
        """Newer LLDBs forget a frame that a breakpoint's callback has selected."""
        if self._to_select:
            (thread, level), self._to_select = self._to_select, None
            thread.SetSelectedFrame(level)

    def _before(self, moment: Moment) -> None:
        put_off, self._put_off = self._put_off, None
        process = self._backend.process
        if moment == "step" and put_off and put_off[0] == process.GetSelectedThread().id:
            self._move(process.GetSelectedThread(), put_off[1])
        elif moment == "detach":
            for thread in process.threads:
                self._lead_on(thread, has_called=False)
            with suppress(Error):
                self._plugin.inspector.withdraw_directives()

    def _move(self, thread: lldb.SBThread, report: Report) -> int | None:
        """Gives the thread's new address."""
        outer = _frame_that_called(thread, report.return_address)
        if not outer:
            return None
        known, call = _known_variables(outer), self._call_instruction(outer)
        move = prepare_move(self._plugin, _registers(thread.frames[1]), _registers(outer), call)
        if not move:
            return None
        if move.target != move.stub:
            self._catch(thread, move)
        self._set_registers(thread, move.at_call)
        warn_of_lost(self._plugin, _known_variables(thread.frames[0]) - known)
        return move.call_address

    def _call_instruction(self, frame: lldb.SBFrame) -> bytes:
        """The one that ends where the frame goes on, if the start of its line or function is known."""
        target = self._backend.target
        inside = target.ResolveLoadAddress(frame.pc - 1)
        start = (inside.line_entry if inside.line_entry.IsValid() else inside.symbol).GetStartAddress()
        if not start.IsValid():
            return b""
        code = self._backend.read(start.GetLoadAddress(target), frame.pc - start.GetLoadAddress(target))
        sizes = [instruction.size for instruction in target.GetInstructions(start, code)]
        return code[-sizes[-1] :] if sum(sizes) == len(code) else b""

    def _catch(self, thread: lldb.SBThread, move: Move) -> None:
        self._moved[thread.id] = move
        trap = self._backend.target.BreakpointCreateByAddress(move.target)
        trap.SetThreadID(thread.id)

        def on_call(frame: lldb.SBFrame) -> bool:
            trap.SetEnabled(not self._lead_on(frame.thread, has_called=True))
            return False

        make_trap(self._backend, trap, on_call)

    def _lead_on(self, thread: lldb.SBThread, has_called: bool) -> bool:
        """Tells whether the thread needs no more help."""
        if move := self._moved.get(thread.id):
            marks = move.marks(has_called)
            if _registers(thread.GetFrameAtIndex(0), *marks) == marks:
                self._set_registers(thread, self._moved.pop(thread.id).at_stub)
        return thread.id not in self._moved

    def _set_registers(self, thread: lldb.SBThread, values: Registers) -> None:
        for name, value in values.items():
            # Only the command makes LLDB forget the frames that it has worked out.
            with self._backend.at(thread.GetFrameAtIndex(0)):
                self._backend.execute(f"register write {name} {value:#x}")


def _registers(frame: lldb.SBFrame, *names: str) -> Registers:
    return {name: frame.FindRegister(name).GetValueAsUnsigned() for name in names or FRAME_REGISTERS}


def _frame_that_called(thread: lldb.SBThread, return_address: int | None) -> lldb.SBFrame | None:
    for frame in thread:
        if frame.name == "__restore_rt":
            break
        if frame.pc == return_address and not frame.IsArtificial():
            return frame
    return None


def _known_variables(frame: lldb.SBFrame) -> set[str]:
    return {it.name for it in frame.GetVariables(True, True, False, True) if it.GetError().Success()}
