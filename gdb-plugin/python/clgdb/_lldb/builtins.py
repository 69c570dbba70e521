"""Built-in functions in LLDB's expressions: each call is replaced by its value before LLDB sees it."""

import re

import lldb

from .. import _builtins, _plugin, _types
from .._backend import Json
from .._kernels import VECTOR_LITERAL
from .._native import Error, Inspector
from . import values
from .support import check, holds_kernels

NAMES = frozenset(Inspector.builtin_names())
CALL = re.compile(r"(?<![\w.$])(?<!->)([A-Za-z_]\w*)\s*\(")
_NAME = re.compile(r"(?<![\w.$])(?<!->)[A-Za-z_]\w*")
_CHANGE = re.compile(r"\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)")
_VECTOR_PREFIX = "__vector_"
_EXPANDING = "#define clgdb_quoted(...) #__VA_ARGS__\n#define clgdb_expanded(...) clgdb_quoted(__VA_ARGS__)\n"
_BITS = {"half": "ushort", "float": "uint", "double": "ulong"}


def resolved(frame: lldb.SBFrame, text: str) -> str:
    """An expression that LLDB can evaluate. Outside a kernel, and with no built-in in it, that is `text`."""
    if not holds_kernels(frame.module) or all(frame.FindVariable(it).IsValid() for it in _NAME.findall(text)):
        return text
    expanded = _expanded(frame, text)
    while literal := VECTOR_LITERAL.search(expanded):
        name, _, rest = expanded[literal.start() + 1 :].partition(")")
        expanded = f"{expanded[: literal.start()]} {_VECTOR_PREFIX}{name.strip()}{rest}"
    # The last call has none among its arguments.
    calls = [it for it in CALL.finditer(expanded) if it[1] in NAMES and not _is_users(frame, it[1])]
    for call in reversed(calls):
        arguments, end = _arguments(expanded, call.end())
        # They are worked out first, even in a branch that is not taken.
        if any(map(_CHANGE.search, arguments)):
            raise Error(f"in LLDB, the arguments of {call[1]} cannot change a variable")
        assert _plugin.current
        result = _builtins.call(_plugin.current.inspector, call[1], [_typed(frame, it) for it in arguments])
        expanded = expanded[: call.start()] + _literal(result) + expanded[end:]
    return expanded if calls else text


def _evaluate(frame: lldb.SBFrame, text: str) -> lldb.SBValue:
    options = lldb.SBExpressionOptions()
    options.SetSuppressPersistentResult(True)
    options.SetAutoApplyFixIts(False)
    options.SetIgnoreBreakpoints(True)
    return frame.EvaluateExpression(text, options)


def _expanded(frame: lldb.SBFrame, text: str) -> str:
    """LLDB knows the macros, and its preprocessor can quote what they stand for."""
    value = _evaluate(frame, f"{_EXPANDING}clgdb_expanded({text})")
    is_text = value.GetError().Success() and value.GetType().IsArrayType() and '"' not in text
    return bytes(value.GetData().uint8s).rstrip(b"\0").decode(errors="replace") if is_text else text


def _is_users(frame: lldb.SBFrame, name: str) -> bool:
    return any(it.function.IsValid() for it in frame.module.FindFunctions(name))


def _arguments(text: str, start: int) -> tuple[list[str], int]:
    """Of the call whose bracket opens just before `start`, and where the call ends."""
    arguments, depth = [], 0
    for at in range(start, len(text)):
        if depth == 0 and text[at] in ",)":
            arguments.append(text[start:at])
            start = at + 1
            if text[at] == ")":
                return arguments, start
        depth += (text[at] in "([{") - (text[at] in ")]}")
    raise Error("a bracket is not closed")


def _typed(frame: lldb.SBFrame, text: str) -> tuple[Json, bytes]:
    value = frame.FindVariable(text.strip())
    value = value if value.IsValid() else _evaluate(frame, text)
    check(value.GetError())
    if value.GetType().GetCanonicalType().GetBasicType() == lldb.eBasicTypeBool:
        return _types.integer(4, True), bytes([value.GetValueAsUnsigned(), 0, 0, 0])
    return values.convert(value.GetType()), bytes(value.GetData().uint8s)


def _literal(result: _builtins.Result) -> str:
    """In C's words, since LLDB may find a type's name in another library: glibc has an `int4` of its own."""

    def in_c(name: str) -> str:
        return {"half": "__fp16", "char": "signed char"}.get(name) or re.sub("^u", "unsigned ", name)

    scalar, count = in_c(result.scalar), len(result.lanes)
    bits = in_c(_BITS.get(result.scalar, result.scalar))
    lanes = [f"({bits}){int.from_bytes(it, 'little'):#x}" for it in result.lanes]
    if result.scalar in _BITS:
        lanes = [f"__builtin_bit_cast({scalar}, {lane})" for lane in lanes]
    if count == 1:
        return f"({lanes[0]})"
    vector = f"{scalar} __attribute__((ext_vector_type({count})))"
    return f"(({vector}){{{', '.join(lanes)}}})"
