"""Makes a thread that has stopped inside the library be stopped on the user's line, in the user's frame.

Selecting that frame is not enough: IDEs and `next` go by the innermost one. Running until the call returns
is not either: it may return to the next line, or throw, and `cl break call` stops before it. So the
library's frames are taken off the stack, and the thread is put back on the user's call instruction. When it
goes on, that call is led to a stub that puts the frames back (`core/intercept/src/debugger/resume.rs`).

This is the part that is the same in every debugger. It is for x86-64.
"""

from dataclasses import dataclass

from ._plugin import Plugin

Registers = dict[str, int]

RESUME_SYMBOL = "clgdb_resume"
FRAME_REGISTERS = ("rip", "rsp", "rbx", "rbp", "r12", "r13", "r14", "r15")
"""Those that an unwinder can recover for an outer frame. The others hold nothing across a call."""

_NUMBERED = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{n}" for n in range(8, 16)))


@dataclass
class Move:
    at_call: Registers
    """The registers to give the thread now."""
    target: int
    """Where its call instruction goes. Unless that is the stub, the debugger must catch the thread there."""
    stub: int

    def marks(self, has_called: bool) -> Registers:
        """What tells this thread from others, and from itself after the user's `jump` or `return`."""
        return {"rsp": self.at_call["rsp"] - 8 * has_called, "rdi": self.at_call["rdi"]}

    @property
    def at_stub(self) -> Registers:
        return self.marks(has_called=True) | {"rip": self.stub}


def prepare_move(plugin: Plugin, inner: Registers, outer: Registers, call: bytes) -> Move | None:
    """`inner` is the frame that called the stop function, `outer` the user's, and `call` its instruction."""
    stub = plugin.backend.symbol(RESUME_SYMBOL)
    led = _lead_call(plugin, call, outer, stub) if stub and call else None
    kept = plugin.inspector.keep_stack(inner, outer["rsp"]) if led else None
    if not (stub and led and kept):
        return None
    target, changes = led
    return Move(outer | changes | {"rdi": kept, "rip": outer["rip"] - len(call)}, target, stub)


def _lead_call(plugin: Plugin, code: bytes, known: Registers, stub: int) -> tuple[int, Registers] | None:
    """Where the call would go again. One through a register that is not `known` is made to go to `stub`."""
    code = code.lstrip(b"\x3e\x67\xf2")  # prefixes that change nothing here
    is_extended, code = (code[0] & 1, code[1:]) if code[0] & 0xF0 == 0x40 else (0, code)
    if code[0] == 0xE8:
        return known["rip"] + int.from_bytes(code[1:], "little", signed=True), {}
    if code[0] != 0xFF or code[1] & 0x38 != 0x10:
        return None
    mode, number = code[1] >> 6, code[1] & 7
    register = "rip" if (mode, number) == (0, 5) else _NUMBERED[number + 8 * is_extended]
    offset = int.from_bytes(code[2:], "little", signed=True)
    if register == "rdi" or (mode != 3 and number == 4):
        return None
    if mode == 3:
        return (known[register], {}) if register in known else (stub, {register: stub})
    if register in known:
        return int.from_bytes(plugin.backend.read(known[register] + offset, 8), "little"), {}
    table = plugin.backend.symbol(f"{RESUME_SYMBOL}_pointer")
    return (stub, {register: table - offset}) if table else None


def warn_of_lost(plugin: Plugin, variables: set[str]) -> None:
    """Optimised code may keep a variable only in a register that the call has since overwritten."""
    if variables:
        names = ", ".join(sorted(variables))
        plugin.backend.say(f"clgdb: optimized out by now, whatever values the debugger shows: {names}")
