"""Has a thread call a function in which the user will stop.

LLDB runs no breakpoint's callback during an expression, so the call is made by hand.
"""

import lldb

from .._native import Error
from .._x86_64 import PROGRAM_COUNTER, PUSHED_BY_CALL, STACK_POINTER, is_in_system_call, stack_for_call
from .backend import LldbBackend
from .support import check, make_trap


def begin(backend: LldbBackend, function: int) -> None:
    """The function runs once the process goes on. Then the thread stops here again, as it is now."""
    thread = backend.frame.thread
    top = thread.GetFrameAtIndex(0)
    if is_in_system_call(lambda name: top.FindRegister(name).GetValueAsSigned()):
        raise Error("this thread waits in a system call; stop at a breakpoint first")
    kept = {
        it.name: lldb.SBData(it.GetData())
        for group in top.GetRegisters()
        for it in group
        if it.GetError().Success()
    }
    place, stack = top.pc, stack_for_call(top.sp)
    before = {PROGRAM_COUNTER: place, STACK_POINTER: top.sp}

    def write(values: dict[str, int]) -> None:
        # Only the command makes LLDB forget the frames that it has worked out.
        for name, value in values.items():
            with backend.at(thread.GetFrameAtIndex(0)):
                backend.execute(f"register write {name} {value:#x}")

    def on_return(frame: lldb.SBFrame) -> bool:
        if frame.sp != stack + PUSHED_BY_CALL:
            return False
        for name in kept.keys() - before.keys():
            # Some, such as the segment registers, refuse.
            thread.GetFrameAtIndex(0).FindRegister(name).SetData(kept[name], lldb.SBError())
        write(before)
        trap.SetEnabled(False)
        return True

    error = lldb.SBError()
    backend.process.WriteMemory(stack, place.to_bytes(PUSHED_BY_CALL, "little"), error)
    check(error)
    trap = backend.target.BreakpointCreateByAddress(place)
    trap.SetThreadID(thread.id)
    make_trap(backend, trap, on_return)
    write({STACK_POINTER: stack, PROGRAM_COUNTER: function})
