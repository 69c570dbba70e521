"""gdb's part in stopping in the user's frame, which `clgdb._caller` explains."""

import re
from collections.abc import Iterator

import gdb

from .._caller import RESUME_SYMBOL, Move, prepare_move, warn_of_lost
from .._plugin import Plugin
from .._x86_64 import FRAME_REGISTERS
from .support import Trap, execute, frames, has_machine_interface, registers, same_selection, set_registers
from .versions import locations

_ORDINARY_FRAMES = (gdb.NORMAL_FRAME, gdb.INLINE_FRAME, gdb.TAILCALL_FRAME)


class _MovedThread:
    """Catches the thread as it goes on, and leads it to the stub."""

    def __init__(self, move: Move) -> None:
        self._move, self.thread = move, gdb.selected_thread()
        self.is_waiting = move.target != move.stub
        places = [move.target] if self.is_waiting else []
        # `step` would run to the body of a target that has lines, so catch the thread before the call.
        if places and gdb.find_pc_line(move.target).symtab and move.call_address not in _users_addresses():
            places.append(move.call_address)
        self.traps = [Trap(f"*{address:#x}", self.lead_on) for address in places]

    def lead_on(self) -> bool:
        if self.is_waiting and gdb.selected_thread() == self.thread:
            marks = self._move.marks(has_called=gdb.newest_frame().pc() == self._move.target)
            if registers(gdb.newest_frame(), marks) == marks:
                set_registers(self._move.at_stub)
                self.is_waiting = False
                for trap in self.traps:
                    trap.enabled = False
        return False


class Caller:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._moved: list[_MovedThread] = []
        # While gdb steps, it asserts that the thread is in the line, unless it steps over a breakpoint.
        Trap(f"-qualified {RESUME_SYMBOL}", lambda: False)
        gdb.events.exited.connect(lambda _: self.tidy())

    def move_to(self, return_address: int | None) -> None:
        """Called at the library's stop function. Does nothing where it cannot be done safely."""
        inner, outer = gdb.newest_frame().older(), _frame_that_called(return_address)
        # An IDE's detaching comes with no warning, and would leave the thread where it cannot go on.
        if not (inner and outer) or (has_machine_interface() and gdb.selected_inferior().was_attached):
            return
        known, call = set(_known_variables(outer)), _call_instruction(outer)
        move = prepare_move(
            self._plugin, registers(inner, FRAME_REGISTERS), registers(outer, FRAME_REGISTERS), call
        )
        if move:
            self._moved.append(_MovedThread(move))
            set_registers(move.at_call)
            warn_of_lost(self._plugin, set(_known_variables(gdb.newest_frame())) - known)

    def put_back(self) -> None:
        """Leaves every thread in a state from which it can go on with no debugger."""
        for moved in self._moved:
            if moved.is_waiting and moved.thread.is_valid():
                with same_selection():
                    moved.thread.switch()
                    moved.lead_on()

    def tidy(self) -> None:
        """Called at every stop, since a breakpoint cannot be deleted from its own callback."""
        for moved in [it for it in self._moved if not (it.is_waiting and it.thread.is_valid())]:
            self._moved.remove(moved)
            for trap in moved.traps:
                trap.delete()


def _frame_that_called(return_address: int | None) -> gdb.Frame | None:
    for frame in frames(gdb.newest_frame()):
        if frame.type() not in _ORDINARY_FRAMES:
            break
        if frame.pc() == return_address and frame.type() != gdb.TAILCALL_FRAME:
            return frame
    return None


def _call_instruction(frame: gdb.Frame) -> bytes:
    """The instruction that ends where the frame goes on, if the start of its line or function is known."""
    last = frame.pc() - 1
    line = gdb.find_pc_line(last)
    in_function = (
        None if line.symtab else re.search(r" \+ (\d+) in section ", execute(f"info symbol {last:#x}"))
    )
    if not (line.symtab or in_function):
        return b""
    call = frame.architecture().disassemble(last - int(in_function[1]) if in_function else line.pc, last)[-1]
    address, length = int(str(call["addr"])), int(str(call["length"]))
    return (
        bytes(gdb.selected_inferior().read_memory(address, length)) if address + length == last + 1 else b""
    )


def _known_variables(innermost: gdb.Frame) -> Iterator[str]:
    """Those that have a value, in this frame and in the ones that it is inlined into."""
    for frame in frames(innermost):
        block: gdb.Block | None = frame.block() if frame.find_sal().symtab else None
        while block and block.superblock and block.superblock.superblock:
            for symbol in block:
                if (symbol.is_variable or symbol.is_argument) and _has_value(symbol, frame):
                    yield symbol.name
            block = None if block.function else block.superblock
        if frame.type() != gdb.INLINE_FRAME:
            return


def _has_value(symbol: gdb.Symbol, frame: gdb.Frame) -> bool:
    try:
        value = symbol.value(frame)
        return value.address is not None or not value.is_optimized_out
    except gdb.error:
        return False


def _users_addresses() -> set[int]:
    code = [it for it in gdb.breakpoints() if it.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)]
    return {place.address for breakpoint in code for place in locations(breakpoint)}
