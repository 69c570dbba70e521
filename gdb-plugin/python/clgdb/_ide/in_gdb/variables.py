"""gdb's values as a tree, with the help of its pretty-printers."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import gdb

from ... import _handles
from ..._backend import Json
from ..._gdb.expressions import evaluate
from ..._gdb.support import blocks
from ..._gdb.values import is_vector as is_lanes
from ..._gdb.values import wrapped_handle
from ..._gdb.versions import is_in_kernel
from ..._native import Error
from ..variables import SUMMARY_ELEMENTS, Variable, lane_name, mark_hidden

_STRUCTS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
_REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
_OPAQUE = (gdb.TYPE_CODE_VOID, gdb.TYPE_CODE_FUNC)
_LONGEST_STRING = 200
_LARGEST_SUMMARISED = 1 << 16
_MOST_LISTED = 10_000
"""Of a container that a pretty-printer can only walk through."""


class GdbVariable(Variable):
    def __init__(self, name: str, expression: str | None, value: gdb.Value | gdb.error) -> None:
        super().__init__(name, expression)
        self._found = value

    @property
    def _value(self) -> gdb.Value:
        if isinstance(self._found, gdb.error):
            raise self._found
        is_reference = self._found.type.strip_typedefs().code in _REFERENCES
        return self._found.referenced_value() if is_reference else self._found

    def facts(self) -> dict[str, Json]:
        try:
            value = self._value
            facts: dict[str, Json] = {"value": text_of(value), "type": str(value.type)}
            return facts if value.is_optimized_out and not _is_compound(value) else facts | _shape(value)
        except gdb.error as error:
            return {"value": f"<{error}>"}

    def children(self, start: int, count: int) -> list[Variable]:
        value = _read_again(self._value)
        printer, kind = gdb.default_visualizer(value), value.type.strip_typedefs()
        if (length := _length(value, printer)) is not None:
            indices = range(start, min(start + count, length))
            elements = _first_element(printer).address if indices and kind.code in _STRUCTS else value
            if is_lanes(kind) and is_in_kernel():
                names = ((at, lane_name(at, length)) for at in indices)
                return [GdbVariable(name, self.member(name), elements[at]) for at, name in names]
            return [GdbVariable(f"[{at}]", self.element(at), elements[at]) for at in indices]
        if hasattr(printer, "children"):
            children = _printed_children(printer)
        elif kind.code != gdb.TYPE_CODE_PTR:
            children = self._members(value, through_pointer=False)
        elif kind.target().strip_typedefs().code in _STRUCTS and not gdb.default_visualizer(
            value.dereference()
        ):
            children = self._members(value.dereference(), through_pointer=True)
        else:
            expression = self.expression and f"*({self.expression})"
            children = iter([GdbVariable(f"*{self.name}", expression, value.dereference())])
        return list(islice(children, start, start + count))

    def _members(self, value: gdb.Value, through_pointer: bool) -> Iterator[Variable]:
        for field in value.type.strip_typedefs().fields():
            if field.artificial or not hasattr(field, "bitpos"):
                continue
            if field.name and not field.is_base_class:
                make = _BitField if field.bitsize else GdbVariable
                yield make(field.name, self.member(field.name, through_pointer), value[field])
            else:
                # Its members are reached as if they were the outer value's.
                yield from self._members(value[field], through_pointer)

    def read_again(self) -> Variable:
        self._found = _read_again(self._value)
        return self

    def assign(self, text: str) -> Variable:
        value = self._value
        if value.address is not None and not isinstance(self, _BitField):
            gdb.set_convenience_variable("_clgdb_target", value.address)
            target = "*$_clgdb_target"
        elif self.expression:
            target = self.expression
        else:
            raise Error(f"{self.name} cannot be changed")
        evaluate(f"{target} = ({text})")
        self._found = gdb.parse_and_eval(target)
        return self


class _BitField(GdbVariable):
    """gdb gives it the address of the bytes around it, which must be neither written nor watched."""

    def facts(self) -> dict[str, Json]:
        return super().facts() | {"address": None}


def text_of(value: gdb.Value) -> str:
    kind = value.type.strip_typedefs()
    if _is_compound(value) and kind.sizeof > _LARGEST_SUMMARISED:
        return str(value.type) if kind.code == gdb.TYPE_CODE_ARRAY else "{...}"
    printer = gdb.default_visualizer(value)
    is_list = _is_compound(value) and (not printer or hasattr(printer, "children"))
    is_text = kind.code == gdb.TYPE_CODE_ARRAY and kind.target().sizeof == 1
    most = SUMMARY_ELEMENTS if is_list and not is_text else _LONGEST_STRING
    return value.format_string(max_elements=most, max_depth=2, pretty_structs=False, static_members=False)


def is_vector(kind: gdb.Type) -> bool:
    return "vector_size" in str(kind.strip_typedefs())


def _is_compound(value: gdb.Value) -> bool:
    return value.type.strip_typedefs().code in (*_STRUCTS, gdb.TYPE_CODE_ARRAY)


def _shape(value: gdb.Value) -> dict[str, Json]:
    kind, printer = value.type.strip_typedefs(), gdb.default_visualizer(value)
    shape: dict[str, Json] = {"length": _length(value, printer), "handle": wrapped_handle(value)}
    if value.address is not None:
        shape.update(address=int(value.address), size=kind.sizeof)
    if kind.code == gdb.TYPE_CODE_PTR:
        target = kind.target().strip_typedefs()
        is_handle = bool(re.fullmatch(_handles.STRUCTS, target.name or ""))
        shape["handle" if is_handle else "points_to"] = int(value)
        shape["has_members"] = bool(value) and not is_handle and target.code not in _OPAQUE
    else:
        shape["has_members"] = hasattr(printer, "children") if printer else kind.code in _STRUCTS
    return shape


def _length(value: gdb.Value, printer: Any) -> int | None:
    """Of an array or a `std::vector`, whose elements can be reached without a walk."""
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return max(kind.range()[1] + 1, 0)
    if hasattr(printer, "children") and re.match(r"std::(\w+::)?vector<(?!bool)", kind.tag or ""):
        found = re.search(r"of length (-?\d+)", str(printer.to_string()))
        return max(int(found[1]), 0) if found else None
    return None


def _first_element(printer: Any) -> Any:
    return next(iter(printer.children()))[1]


def _printed_children(printer: Any) -> Iterator[Variable]:
    children = iter(printer.children())
    is_map = hasattr(printer, "display_hint") and printer.display_hint() == "map"
    for name, child in islice(children, _MOST_LISTED):
        if is_map:
            name, child = f"[{text_of(gdb.Value(child))}]", next(children)[1]
        yield GdbVariable(name, None, gdb.Value(child))
    if next(children, None):
        yield GdbVariable("...", None, gdb.error(f"only the first {_MOST_LISTED} are listed"))


def _read_again(value: gdb.Value) -> gdb.Value:
    """A value keeps the bytes that it first read, though the user may have changed them since."""
    return value if value.address is None else value.address.dereference()


def _read(frame: gdb.Frame, symbol: gdb.Symbol) -> Variable:
    try:
        return GdbVariable(symbol.name, symbol.name, symbol.value(frame))
    except gdb.error as error:
        return GdbVariable(symbol.name, symbol.name, error)


def in_function(frame: gdb.Frame) -> list[Variable]:
    symbols = (symbol for block in blocks(frame) for symbol in block)
    wanted = (it for it in symbols if (it.is_argument or it.is_variable) and not it.name.startswith("__"))
    return mark_hidden([_read(frame, symbol) for symbol in wanted])


def in_file(frame: gdb.Frame) -> list[Variable]:
    outer = (block for it in blocks(frame)[:1] for block in (it.global_block, it.static_block) if block)
    symbols = (symbol for block in outer for symbol in block if symbol.is_variable)
    return [_read(frame, symbol) for symbol in sorted(symbols, key=lambda symbol: symbol.name)]


def registers(frame: gdb.Frame) -> list[Variable]:
    names = (register.name for register in frame.architecture().registers("general"))
    return [GdbVariable(name, f"${name}", frame.read_register(name)) for name in names]
