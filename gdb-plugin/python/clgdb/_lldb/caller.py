"""LLDB's part in stopping in the user's frame, which `clgdb._caller` explains."""

from itertools import dropwhile

import lldb

from .._caller import FRAME_REGISTERS, Move, Registers, prepare_move, warn_of_lost
from .._plugin import Plugin, Report
from .backend import LldbBackend
from .support import make_trap


class Caller:
    def __init__(self, plugin: Plugin, backend: LldbBackend) -> None:
        self._plugin, self._backend = plugin, backend

    def move_to(self, thread: lldb.SBThread, report: Report) -> None:
        """Called at the library's stop function. If the thread cannot be moved, only selects the frame."""
        address = report.return_address
        outer = _frame_that_called(thread, address)
        # Detaching comes with no warning, and would leave the thread where it cannot go on.
        if outer and not self._backend.was_attached():
            known, call = _known_variables(outer), self._call_instruction(outer)
            if move := prepare_move(self._plugin, _registers(thread.frames[1]), _registers(outer), call):
                if move.target != move.stub:
                    self._catch(thread, move)
                self._set_registers(thread, move.at_call)
                warn_of_lost(self._plugin, _known_variables(thread.frames[0]) - known)
                address = move.at_call["rip"]
        calling = list(dropwhile(lambda frame: frame.pc != address, thread))
        line = (report.caller or {}).get("line")
        for frame in calling:
            if frame.line_entry.line == line or not frame.IsInlined():
                thread.SetSelectedFrame(frame.idx)
                break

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
        target = self._backend.target
        trap = target.BreakpointCreateByAddress(move.target)
        trap.SetThreadID(thread.id)

        def lead_on(frame: lldb.SBFrame) -> bool:
            marks = move.marks(has_called=True)
            if _registers(frame, *marks) == marks:
                self._set_registers(frame.thread, move.at_stub)
                trap.SetEnabled(False)
            return False

        make_trap(self._backend, trap, lead_on)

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
