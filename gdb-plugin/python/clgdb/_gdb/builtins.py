"""Built-in functions in gdb's expressions. In a kernel's debug information, their macros lead here."""

import gdb

from .. import _builtins
from .._backend import Json
from .._native import Error
from .._plugin import Plugin
from . import values

_FLOATS = ("half", "float", "double")
_WIDEST_WATCHED = 128


class _Builtin(gdb.Function):
    """Calls a built-in function of OpenCL C. In a kernel, call it by its own name."""

    def __init__(self, plugin: Plugin) -> None:
        super().__init__("_clgdb_builtin")
        self._inspector = plugin.inspector

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        try:
            result = _builtins.call(
                self._inspector, arguments[0].string(), [_typed(it) for it in arguments[1:]]
            )
        except Error as error:
            raise gdb.GdbError(f"clgdb: {error}") from None
        if result.scalar in _FLOATS:
            kind = gdb.lookup_type(result.scalar)
        else:
            bits, is_signed = 8 * len(result.lanes[0]), not result.scalar.startswith("u")
            kind = gdb.selected_inferior().architecture().integer_type(bits, is_signed)
        count = len(result.lanes)
        return gdb.Value(b"".join(result.lanes), kind.vector(count - 1) if count > 1 else kind)


def _typed(value: gdb.Value) -> tuple[Json, bytes]:
    kind = value.type.strip_typedefs()
    # An enumerator is an `int`, though its enumeration may be unsigned.
    if kind.code == gdb.TYPE_CODE_BOOL or (kind.code == gdb.TYPE_CODE_ENUM and kind.sizeof == 4):
        return _typed(value.cast(gdb.lookup_type("int")))
    if not values.is_vector(kind) and kind.code in (
        gdb.TYPE_CODE_ARRAY,
        gdb.TYPE_CODE_STRUCT,
        gdb.TYPE_CODE_PTR,
    ):
        return None, b""
    value.fetch_lazy()
    _show_to_watchpoints(value)
    # A cast to an array of the same size keeps every bit, even of a NaN.
    raw = value.cast(gdb.selected_inferior().architecture().integer_type(8, False).array(kind.sizeof - 1))
    return values.convert(kind), bytes(int(raw[index]) for index in range(kind.sizeof))


def _show_to_watchpoints(value: gdb.Value) -> None:
    """A watchpoint watches the memory that its expression has read. gdb 13 leaves Python's arguments out."""
    if value.address is not None and (size := value.type.sizeof) <= _WIDEST_WATCHED:
        word = {1: "char", 2: "short", 4: "int"}.get(size, "long")
        for offset in range(0, size, 8):
            gdb.parse_and_eval(f"*({word} *){int(value.address) + offset:#x} + 0")


def install(plugin: Plugin) -> None:
    _Builtin(plugin)
