"""Keeps a kernel's large arrays and its pointers to bytes from filling the screen."""

import lldb

from .._kernels import LARGE_ARRAY, SHOWN_NUMBERS, array_note
from .backend import LldbBackend
from .support import holds_kernels, published, quoted

_CATEGORY = "clgdb-kernels"
_ARRAYS = r"\[[0-9]{3,}\]|\]\[|[^r ] ?\[[0-9]{2}\]$"
"""Short arrays of `char` keep LLDB's own summary."""
_BYTE_POINTERS = r"^(const |volatile )*(u|unsigned |signed )?char \* ?(const|__restrict|restrict| )*$"


class Brief:
    """These summaries would replace those for the host's strings, so they are on only in a kernel."""

    def __init__(self, backend: LldbBackend) -> None:
        for summary, pattern in ((_array, _ARRAYS), (_pointer, _BYTE_POINTERS)):
            backend.execute(
                f"type summary add --category {_CATEGORY} -F {published(summary)} -x {quoted(pattern)}"
            )
        self._category = backend.debugger.GetCategory(_CATEGORY)

    def on_stop(self, frame: lldb.SBFrame) -> None:
        if self._category.GetEnabled() != holds_kernels(frame.module):
            self._category.SetEnabled(not self._category.GetEnabled())


def _numbers_in(kind: lldb.SBType) -> int:
    kind = kind.GetCanonicalType()
    if kind.IsArrayType() or kind.IsVectorType():
        element = kind.GetArrayElementType() if kind.IsArrayType() else kind.GetVectorElementType()
        return int(kind.GetByteSize() // max(element.GetByteSize(), 1) * _numbers_in(element))
    return max(sum(_numbers_in(field.type) for field in kind.fields), 1)


def _start_of(value: lldb.SBValue, room: int) -> str:
    """About the first `room` numbers."""
    kind = value.GetType().GetCanonicalType()
    if kind.GetByteSize() == 1 and kind.GetTypeFlags() & lldb.eTypeIsInteger:
        return str(
            value.GetValueAsSigned()
            if kind.GetTypeFlags() & lldb.eTypeIsSigned
            else value.GetValueAsUnsigned()
        )
    if kind.IsVectorType() or not kind.IsAggregateType():
        return str(value.GetValue() or value.GetSummary())
    parts, length = [], value.GetNumChildren()
    for index in range(length):
        if room <= 0:
            break
        child = value.GetChildAtIndex(index)
        parts.append(("" if kind.IsArrayType() else f"{child.name} = ") + _start_of(child, room))
        room -= _numbers_in(child.GetType())
    return "{" + ", ".join(parts) + ("...}" if len(parts) < length else "}")


def _array(value: lldb.SBValue, _: object) -> str:
    """With no summary, LLDB shows the elements."""
    is_large = value.GetType().IsArrayType() and _numbers_in(value.GetType()) > LARGE_ARRAY
    if not (is_large and holds_kernels(value.frame.module)):
        return ""
    return f"{_start_of(value, SHOWN_NUMBERS)} {array_note(value.GetTypeName())}"


def _pointer(value: lldb.SBValue, _: object) -> str:
    """A `char` among the kernels' own constants is most likely in a string literal."""
    address, target = value.GetValueAsUnsigned(), value.GetTarget()
    is_constant = holds_kernels(target.ResolveLoadAddress(address).module)
    is_char = value.GetType().GetPointeeType().GetCanonicalType().GetTypeFlags() & lldb.eTypeIsSigned
    if holds_kernels(value.frame.module) and not (is_constant and is_char):
        return ""
    return f'"{target.process.ReadCStringFromMemory(address, 256, lldb.SBError()) or ""}"'
