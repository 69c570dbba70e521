"""All that the plugin knows of the processor: its registers, its calls, and Linux's system calls on it."""

from collections.abc import Callable

from ._backend import Backend

Registers = dict[str, int]

PROGRAM_COUNTER = "rip"
STACK_POINTER = "rsp"
FIRST_ARGUMENT = "rdi"
SECOND_ARGUMENT = "rsi"
PUSHED_BY_CALL = 8
"""The bytes that a call instruction puts on the stack."""
FRAME_REGISTERS = ("rip", "rsp", "rbx", "rbp", "r12", "r13", "r14", "r15")
"""Those that an unwinder can recover for an outer frame. The others hold nothing across a call."""
PARKING_REGISTERS = ("rip", "orig_rax", "rax", "rcx", "r11")
"""Those that `clgdb_park` and its system call overwrite."""

_NO_SYSTEM_CALL = -1
_NUMBERED = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{n}" for n in range(8, 16)))


def going_to(address: int) -> Registers:
    """Sends a thread elsewhere, and keeps Linux from restarting the system call that it may be in."""
    return {"rip": address, "orig_rax": _NO_SYSTEM_CALL}


def is_in_system_call(signed_register: Callable[[str], int]) -> bool:
    """Whether Linux has interrupted a system call, and will restart it."""
    return signed_register("rax") in (-512, -513, -514, -516)


def stack_for_call(stack_pointer: int) -> int:
    """For a function that interrupts code, which may use the 128 bytes below its stack pointer."""
    return (stack_pointer - 128) // 16 * 16 - PUSHED_BY_CALL


def lead_call(
    backend: Backend, code: bytes, known: Registers, stub: int, stub_pointer: str
) -> tuple[int, Registers] | None:
    """Where the call would go again. One through a register that is not `known` is made to go to `stub`.

    `stub_pointer` names a variable that holds the stub's address.
    """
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
        return int.from_bytes(backend.read(known[register] + offset, 8), "little"), {}
    table = backend.symbol(stub_pointer)
    return (stub, {register: table - offset}) if table else None
