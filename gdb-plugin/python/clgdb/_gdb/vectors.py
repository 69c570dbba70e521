"""Corrects or flags the values of OpenCL C's vectors that gdb gets wrong."""

import re
from collections.abc import Iterator
from contextlib import suppress

import gdb

from .._backend import Backend
from .support import execute

_LITERAL = re.compile(r"\(\s*(?:u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)\s*\)\s*\([^()]*,")


def _is_vector(kind: gdb.Type) -> bool:
    kind = kind.strip_typedefs()
    return kind.code == gdb.TYPE_CODE_ARRAY and "vector_size" in str(kind)


class _Bytes:
    """Shows a `char4` or a `uchar16` as numbers. gdb would show a string, and drop a last 0."""

    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        first, last = self._value.type.strip_typedefs().range()
        options = gdb.print_options()  # type: ignore[attr-defined]
        form = {"x": "#x", "o": "#o", "t": "b"}.get(options.get("format", ""), "d")
        return "{" + ", ".join(format(int(self._value[lane]), form) for lane in range(first, last + 1)) + "}"


class _Printer:
    name = "clgdb-vectors"
    enabled = True

    def __call__(self, value: gdb.Value) -> _Bytes | None:
        is_bytes = _is_vector(value.type) and value.type.strip_typedefs().target().sizeof == 1
        return _Bytes(value) if is_bytes and is_in_kernel() else None


def is_in_kernel() -> bool:
    with suppress(gdb.error):
        return str(gdb.selected_frame().language()) == "opencl"  # type: ignore[no-untyped-call]
    return False


def _parameters(address: int) -> Iterator[gdb.Type]:
    block = gdb.block_for_pc(address)
    while block and not block.function:
        block = block.superblock
    if block and block.function and block.function.type:
        yield from (field.type for field in block.function.type.fields() if field.type)


class _Warnings:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._last_command = ""

    def on_call(self, event: object) -> None:
        if not isinstance(event, gdb.InferiorCallPreEvent) or not is_in_kernel():
            return
        if any(map(_is_vector, _parameters(int(event.address)))):
            self._backend.say(
                "clgdb: gdb passes vectors to a function wrongly. `cl print` makes the call correctly."
            )

    def on_prompt(self, *_: object) -> None:
        """gdb tells of no expression that it reads, so this looks at its history."""
        if not is_in_kernel():
            return
        command = execute("show commands").rstrip().rpartition("\n")[2]
        if command != self._last_command and _LITERAL.search(command) and command.split()[1] != "cl":
            self._backend.say(
                "clgdb: gdb takes (float4)(a, b, c, d) for four times d. `cl print` reads it correctly; "
                "to set a vector, use {a, b, c, d}."
            )
        self._last_command = command


def install(backend: Backend) -> None:
    gdb.pretty_printers.append(_Printer())
    warnings = _Warnings(backend)
    gdb.events.inferior_call.connect(warnings.on_call)
    gdb.events.before_prompt.connect(warnings.on_prompt)
