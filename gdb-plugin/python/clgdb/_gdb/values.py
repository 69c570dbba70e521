"""gdb's values and types, in the shapes that the commands take."""

import gdb

from .. import _handles, _types
from .._backend import Json

_INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL)
_REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
_STRUCTS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)


def is_vector(kind: gdb.Type) -> bool:
    """To gdb it is an array, whose name is `float2` or has `vector_size` in place of brackets."""
    kind = kind.strip_typedefs()
    return kind.code == gdb.TYPE_CODE_ARRAY and "[" not in str(kind)


def describe(value: gdb.Value) -> Json:
    if value.type.strip_typedefs().code in _REFERENCES:
        value = value.referenced_value()
    if value.is_optimized_out:
        raise gdb.error("its value is optimized out")
    kind = value.type.strip_typedefs()
    described: Json = {"type_name": str(value.type), "word": wrapped_handle(value)}
    if kind.code == gdb.TYPE_CODE_PTR:
        described.update(word=int(value), elements_at=int(value), element=convert(kind.target()))
    elif kind.code in _INTEGERS:
        described.update(word=int(value) % 2**64)
    elif kind.code == gdb.TYPE_CODE_ARRAY and value.address is not None:
        described.update(elements_at=int(value.address), element=convert(kind.target()), size=kind.sizeof)
    return described


def wrapped_handle(value: gdb.Value) -> int | None:
    """The handle in an object of the C++ bindings, such as a `cl::Buffer`."""
    kind = value.type.strip_typedefs()
    if kind.code != gdb.TYPE_CODE_STRUCT or not (kind.tag or "").startswith("cl::"):
        return None
    try:
        return int(value[_handles.WRAPPER_FIELD])
    except gdb.error:
        return None


def to_python(value: gdb.Value) -> object:
    kind = value.type.strip_typedefs()
    if value.is_optimized_out:
        raise gdb.error("its value is optimized out")
    if kind.code in _REFERENCES:
        return to_python(value.referenced_value())
    if kind.code in (*_INTEGERS, gdb.TYPE_CODE_PTR):
        return int(value)
    if kind.code == gdb.TYPE_CODE_FLT:
        return float(value)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        elements = [to_python(value[index]) for index in range(kind.range()[1] + 1)]
        return tuple(elements) if is_vector(kind) else elements
    if kind.code in _STRUCTS:
        return {field.name: to_python(value[field]) for field in kind.fields() if hasattr(field, "bitpos")}
    return str(value)


def find_type(name: str) -> Json:
    for spelling in (name, f"struct {name}"):
        try:
            return convert(gdb.lookup_type(spelling))
        except gdb.error:
            continue
    return None


def convert(declared: gdb.Type) -> Json:
    """None for a type that no kernel could have."""
    declared = declared.unqualified()
    kind = declared.strip_typedefs()
    if known := _types.by_name(declared.name or ""):
        return known
    if kind.code in _INTEGERS:
        return _types.integer(kind.sizeof, kind.is_signed)
    if kind.code == gdb.TYPE_CODE_FLT:
        return _types.floating(kind.sizeof)
    if kind.code == gdb.TYPE_CODE_PTR:
        return {"pointer": {"name": str(declared)}}
    if kind.code == gdb.TYPE_CODE_ARRAY:
        make = _types.vector if is_vector(kind) else _types.array
        return make(convert(kind.target()), kind.range()[1] + 1)
    if kind.code in _STRUCTS:
        stored = [(it, it.type) for it in kind.fields() if hasattr(it, "bitpos") and it.type]
        fields = [
            (it.name or "", (it.bitpos or 0) // 8, None if it.bitsize else convert(of)) for it, of in stored
        ]
        return _types.struct(str(declared), kind.sizeof, fields)
    return None
