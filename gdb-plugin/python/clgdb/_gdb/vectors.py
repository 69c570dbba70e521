"""Corrects or flags the values of OpenCL C's vectors that gdb gets wrong."""

import gdb

from .._backend import Backend
from .._kernels import WIDEST_IN_REGISTERS
from .support import function_at
from .values import is_vector
from .versions import is_in_kernel, print_options


def _is_passed_wrongly(kind: gdb.Type) -> bool:
    kind = kind.strip_typedefs()
    if kind.code not in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return is_vector(kind)
    members = (field.type for field in kind.fields() if field.type)
    return kind.sizeof > WIDEST_IN_REGISTERS or any(map(_is_passed_wrongly, members))


class _Bytes:
    """Shows a `char4` or a `uchar16` as numbers. gdb would show a string, and drop a last 0."""

    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        first, last = self._value.type.strip_typedefs().range()
        form = {"x": "#x", "o": "#o", "t": "b"}.get(print_options().get("format", ""), "d")
        return "{" + ", ".join(format(int(self._value[lane]), form) for lane in range(first, last + 1)) + "}"


class _Printer:
    name = "clgdb-vectors"
    enabled = True

    def __call__(self, value: gdb.Value) -> _Bytes | None:
        is_bytes = is_vector(value.type) and value.type.strip_typedefs().target().sizeof == 1
        return _Bytes(value) if is_bytes and is_in_kernel() else None


def _is_called_wrongly(address: int) -> bool:
    function = function_at(address)
    if not (function and (kind := function.type)):
        return False
    is_wide = is_vector(kind.target()) and kind.target().sizeof > WIDEST_IN_REGISTERS
    return is_wide or any(_is_passed_wrongly(field.type) for field in kind.fields() if field.type)


class _Warnings:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def on_call(self, event: object) -> None:
        if not isinstance(event, gdb.InferiorCallPreEvent) or not is_in_kernel():
            return
        if _is_called_wrongly(int(event.address)):
            self._backend.say(
                "clgdb: gdb passes this function's vectors or structs wrongly. "
                "`cl print` makes the call correctly."
            )


def install(backend: Backend) -> None:
    gdb.pretty_printers.append(_Printer())
    gdb.events.inferior_call.connect(_Warnings(backend).on_call)
