"""Keeps a kernel's large arrays and its pointers to bytes from filling the screen."""

import gdb

from .._kernels import LARGE_ARRAY, SHOWN_NUMBERS, array_note
from .support import path_text
from .values import is_vector
from .versions import is_in_kernel, print_options

_USUAL_ELEMENTS = 200
"""gdb's default for `print elements`. A user who has chosen another gets gdb's own way."""


def _numbers_in(kind: gdb.Type) -> int:
    kind = kind.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return (kind.range()[1] + 1) * _numbers_in(kind.target())
    if kind.code == gdb.TYPE_CODE_STRUCT:
        return max(sum(_numbers_in(field.type) for field in kind.fields() if field.type), 1)
    return 1


def _is_array(kind: gdb.Type) -> bool:
    return kind.strip_typedefs().code == gdb.TYPE_CODE_ARRAY and not is_vector(kind)


def _start_of(value: gdb.Value, room: int, form: str | None) -> str:
    """About the first `room` numbers."""
    kind = value.type.strip_typedefs()
    if not _is_array(kind):
        form = form or ("d" if kind.sizeof == 1 and _numbers_in(kind) == 1 else None)
        form = "u" if form == "d" and kind.code != gdb.TYPE_CODE_STRUCT and not kind.is_signed else form
        return value.format_string(format=form) if form else value.format_string()
    each, length = _numbers_in(kind.target()), kind.range()[1] + 1
    starts = range(0, min(room, each * length), each)
    parts = [_start_of(value[index], room - start, form) for index, start in enumerate(starts)]
    return "{" + ", ".join(parts) + ("...}" if len(parts) < length else "}")


class _Array:
    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        options, count = print_options(), _numbers_in(self._value.type)
        asked = options.get("max_elements", _USUAL_ELEMENTS)
        room = SHOWN_NUMBERS if asked == _USUAL_ELEMENTS else asked or count
        start = _start_of(self._value, room, options.get("format"))
        return f"{start} {array_note(str(self._value.type))}" if room < count else start


class _Address:
    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        return f"{int(self._value):#x}"


class _Printer:
    name = "clgdb-brief"
    enabled = True

    def __call__(self, value: gdb.Value) -> _Array | _Address | None:
        kind = value.type.strip_typedefs()
        if kind.code == gdb.TYPE_CODE_PTR:
            target = kind.target().strip_typedefs()
            is_bytes = target.sizeof == 1 and target.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR)
            return _Address(value) if is_bytes and is_in_kernel() and not _is_text(value) else None
        is_large = _is_array(kind) and is_in_kernel() and _numbers_in(kind) > LARGE_ARRAY
        return _Array(value) if is_large and gdb.parameter("print elements") == _USUAL_ELEMENTS else None


def _is_text(pointer: gdb.Value) -> bool:
    """A `char` among the kernels' own constants is most likely in a string literal."""
    if pointer.is_optimized_out:
        return True
    is_char = pointer.type.strip_typedefs().target().strip_typedefs().is_signed
    return is_char and "clgdb-kernels" in path_text(lambda: gdb.solib_name(int(pointer)))


def install() -> None:
    gdb.pretty_printers.append(_Printer())
