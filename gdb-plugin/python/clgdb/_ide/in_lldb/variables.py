"""LLDB's values as a tree."""

import re

import lldb

from ... import _handles
from ..._backend import Json
from ..._lldb.backend import LldbBackend
from ..._lldb.builtins import resolved
from ..._lldb.support import check, holds_kernels, last_line
from ..._lldb.values import wrapped_handle
from ..variables import SUMMARY_ELEMENTS, Variable, lane_name

_NO_VALUE = 0x1001
"""The error with which LLDB answers an expression of type void."""


class LldbVariable(Variable):
    def __init__(self, name: str, expression: str | None, value: lldb.SBValue) -> None:
        super().__init__(name, expression)
        self._value = value.Dereference() if value.GetType().IsReferenceType() else value

    def facts(self) -> dict[str, Json]:
        value = self._value
        kind = value.GetType().GetCanonicalType()
        facts: dict[str, Json] = {"value": text_of(value), "type": value.GetDisplayTypeName()}
        if value.GetError().Fail():
            return facts
        facts.update(handle=wrapped_handle(value), has_members=value.MightHaveChildren())
        if (address := value.GetLoadAddress()) != lldb.LLDB_INVALID_ADDRESS:
            facts.update(address=address, size=value.GetByteSize())
        if kind.IsPointerType():
            is_handle = re.fullmatch(_handles.STRUCTS, kind.GetPointeeType().GetName() or "")
            facts["handle" if is_handle else "points_to"] = pointer = value.GetValueAsUnsigned()
            facts["has_members"] = bool(pointer) and not is_handle and value.GetNumChildren(1) > 0
        elif _is_list(value):
            facts["length"] = value.GetNumChildren()
        return facts

    def children(self, start: int, count: int) -> list[Variable]:
        value = self._value
        indices = range(start, min(start + count, value.GetNumChildren()))
        if value.GetType().GetCanonicalType().IsVectorType() and holds_kernels(value.GetFrame().GetModule()):
            lanes = value.GetNumChildren()
            return [
                LldbVariable(lane_name(at, lanes), self.element(at), value.GetChildAtIndex(at))
                for at in indices
            ]
        if _is_list(value):
            return [LldbVariable(f"[{at}]", self.element(at), value.GetChildAtIndex(at)) for at in indices]
        return [member for at in indices for member in self._members(value.GetChildAtIndex(at))]

    def _members(self, child: lldb.SBValue) -> list[Variable]:
        name, is_pointer = child.GetName(), self._value.GetType().IsPointerType()
        if not name or (name == child.GetTypeName() and child.GetType().IsAggregateType()):
            # The members of a base class or of a nameless union count as the outer value's.
            return [member for inner in child for member in self._members(inner)]
        if name.startswith("*"):
            return [LldbVariable(f"*{self.name}", self.expression and f"*({self.expression})", child)]
        return [LldbVariable(name, self.member(name, is_pointer) if name.isidentifier() else None, child)]

    def assign(self, text: str) -> Variable:
        value, error = self._value, lldb.SBError()
        if self.expression:
            check(
                value.GetFrame()
                .EvaluateExpression(f"{self.expression} = ({text})", _options(True))
                .GetError()
            )
        elif not value.SetValueFromCString(text, error):
            check(error)
        return self


def text_of(value: lldb.SBValue, depth: int = 2) -> str:
    error = value.GetError()
    if error.Fail():
        return "void" if error.GetError() == _NO_VALUE else f"<{last_line(error.GetCString() or '')}>"
    if text := " ".join(filter(None, (value.GetValue(), value.GetSummary()))):
        return text
    if depth == 0:
        return "{...}"
    count, is_list = value.GetNumChildren(SUMMARY_ELEMENTS + 1), _is_list(value)
    children = (value.GetChildAtIndex(at) for at in range(min(count, SUMMARY_ELEMENTS)))
    parts = [(f"{it.name} = " if it.name and not is_list else "") + text_of(it, depth - 1) for it in children]
    return "{" + ", ".join(parts) + ("..." if count > SUMMARY_ELEMENTS else "") + "}"


def _is_list(value: lldb.SBValue) -> bool:
    kind = value.GetType().GetCanonicalType()
    if kind.IsArrayType() or kind.IsVectorType():
        return True
    return bool(value.IsSynthetic()) and value.GetChildAtIndex(0).GetName() == "[0]"


def _options(may_call: bool) -> lldb.SBExpressionOptions:
    options = lldb.SBExpressionOptions()
    options.SetSuppressPersistentResult(True)
    options.SetAutoApplyFixIts(False)
    options.SetAllowJIT(may_call)
    options.SetIgnoreBreakpoints(True)
    options.SetTimeoutInMicroSeconds(0)
    return options


def evaluate(backend: LldbBackend, expression: str, may_call: bool) -> lldb.SBValue:
    frame = backend.frame
    # A plain path needs no compiler. Of anything else, LLDB may read only the start.
    is_path = re.fullmatch(r"\w+((\.|->)\w+|\[\d+\])*", expression)
    value = frame.GetValueForVariablePath(expression) if is_path else lldb.SBValue()
    if not value.IsValid() or value.GetError().Fail():
        value = (frame if frame.IsValid() else backend.target).EvaluateExpression(
            resolved(frame, expression), _options(may_call)
        )
    if value.GetError().GetError() != _NO_VALUE:
        check(value.GetError())
    return value
