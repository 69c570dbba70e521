"""Makes a thread that has stopped inside the library be stopped on the user's line, in the user's frame.

Selecting that frame is not enough: IDEs and `next` go by the innermost one. Running until the call returns
is not either: it may return to the next line, or throw, and `cl break call` stops before it. So the
library's frames are taken off the stack, and the thread is put back on the user's call instruction. When it
goes on, that call is led to a stub that puts the frames back (`core/intercept/src/debugger/resume.rs`).

This is the part that is the same in every debugger.
"""

from dataclasses import dataclass

from ._plugin import Plugin
from ._x86_64 import FIRST_ARGUMENT, PROGRAM_COUNTER, PUSHED_BY_CALL, STACK_POINTER, Registers, lead_call

RESUME_SYMBOL = "clgdb_resume"
_STUB_POINTER = "clgdb_resume_pointer"


@dataclass
class Move:
    at_call: Registers
    """The registers to give the thread now."""
    target: int
    """Where its call instruction goes. Unless that is the stub, the debugger must catch the thread there."""
    stub: int

    def marks(self, has_called: bool) -> Registers:
        """What tells this thread from others, and from itself after the user's `jump` or `return`."""
        return {
            STACK_POINTER: self.at_call[STACK_POINTER] - PUSHED_BY_CALL * has_called,
            FIRST_ARGUMENT: self.at_call[FIRST_ARGUMENT],
        }

    @property
    def call_address(self) -> int:
        return self.at_call[PROGRAM_COUNTER]

    @property
    def at_stub(self) -> Registers:
        return self.marks(has_called=True) | {PROGRAM_COUNTER: self.stub}


def prepare_move(plugin: Plugin, inner: Registers, outer: Registers, call: bytes) -> Move | None:
    """`inner` is the frame that called the stop function, `outer` the user's, and `call` its instruction."""
    stub = plugin.backend.symbol(RESUME_SYMBOL)
    led = lead_call(plugin.backend, call, outer, stub, _STUB_POINTER) if stub and call else None
    kept = plugin.inspector.keep_stack(inner, outer[STACK_POINTER]) if led else None
    if not (stub and led and kept):
        return None
    target, changes = led
    changes |= {FIRST_ARGUMENT: kept, PROGRAM_COUNTER: outer[PROGRAM_COUNTER] - len(call)}
    return Move(outer | changes, target, stub)


def warn_of_lost(plugin: Plugin, variables: set[str]) -> None:
    """Optimised code may keep a variable only in a register that the call has since overwritten."""
    if variables:
        names = ", ".join(sorted(variables))
        plugin.backend.say(f"clgdb: optimized out by now, whatever values the debugger shows: {names}")
