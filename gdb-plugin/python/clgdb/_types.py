"""Builds a `Type` of `clgdb-model` from what a debugger knows of a type."""

from ._backend import Json

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOATS = {2: "half", 4: "float", 8: "double"}


def integer(size: int, is_signed: bool) -> Json:
    return {"scalar": ("" if is_signed else "u") + _INTEGERS[size]} if size in _INTEGERS else None


def floating(size: int) -> Json:
    return {"scalar": _FLOATS[size]} if size in _FLOATS else None


def vector(element: Json, lanes: int) -> Json:
    return {"vector": {"element": element["scalar"], "lanes": lanes}} if element else None


def array(element: Json, length: int) -> Json:
    return {"array": {"element": element, "length": length}} if element else None


def struct(name: str, size: int, fields: list[tuple[str, int, Json]]) -> Json:
    """`fields` are names, offsets and types."""
    if not fields or any(kind is None for _, _, kind in fields):
        return None
    listed = [{"name": field, "offset": offset, "type": kind} for field, offset, kind in fields]
    return {"struct": {"name": name, "size": size, "fields": listed}}


def by_name(name: str) -> Json:
    """The types of the OpenCL headers whose layout does not tell what they mean, such as `cl_float4`."""
    scalar = name.removeprefix("cl_").rstrip("0123456789")
    lanes = name.removeprefix("cl_" + scalar)
    known = [*_FLOATS.values(), *_INTEGERS.values(), *("u" + name for name in _INTEGERS.values())]
    if not name.startswith("cl_") or scalar not in known:
        return None
    return vector({"scalar": scalar}, int(lanes)) if lanes else {"scalar": scalar}
