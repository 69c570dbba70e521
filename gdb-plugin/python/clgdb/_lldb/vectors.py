"""Corrects or flags the values of OpenCL C that LLDB gets wrong."""

import re

import lldb

from .._kernels import WIDEST_IN_REGISTERS
from .backend import LldbBackend
from .support import holds_kernels, published, quoted

_BYTES = "^u?char(2|3|4|8|16)$"
_TRIPLES = r"^(u?(short|int|long)|half|float|double)3$|ext_vector_type\(3\)\)\)$"
_PASSED_WHOLE = (lldb.eTypeClassStruct, lldb.eTypeClassUnion, lldb.eTypeClassVector)


def install(backend: LldbBackend) -> None:
    for summary, pattern in ((_bytes, _BYTES), (_triple, _TRIPLES)):
        backend.execute(f"type summary add --category clgdb -F {published(summary)} -x {quoted(pattern)}")
    backend.moments.before_expression(lambda text: _warn(backend, text))


def _bytes(value: lldb.SBValue, _: object) -> str:
    """A `uchar4` as numbers, like every other vector."""
    name, data = value.GetType().GetUnqualifiedType().GetName(), value.GetData()
    lanes = data.uint8s if name.startswith("u") else data.sint8s
    return "(" + ", ".join(map(str, lanes[: int(name.lstrip("uchar") or len(lanes))])) + ")"


def _triple(value: lldb.SBValue, _: object) -> str:
    """A `float3` without its padding."""
    return "(" + ", ".join(lane.GetValue() or "?" for lane in value.children[:3]) + ")"


def _warn(backend: LldbBackend, text: str) -> None:
    module = backend.frame.GetModule()
    if not holds_kernels(module):
        return
    called = (it.function for name in re.findall(r"(\w+)\s*\(", text) for it in module.FindFunctions(name))
    kinds = (kind for it in called for kind in it.GetType().GetFunctionArgumentTypes())
    if any(map(_is_passed_wrongly, kinds)):
        backend.say(
            "clgdb: LLDB passes this function's vectors or structs wrongly. "
            "`cl print` makes the call correctly."
        )


def _is_passed_wrongly(kind: lldb.SBType) -> bool:
    plain = kind.GetCanonicalType()
    return bool(plain.GetTypeClass() in _PASSED_WHOLE and plain.GetByteSize() > WIDEST_IN_REGISTERS)
