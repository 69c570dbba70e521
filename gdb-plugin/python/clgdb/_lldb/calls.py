"""Calls a function of the library without disturbing the program."""

import lldb

from .._backend import Backend
from .support import check


def call(backend: Backend, frame: lldb.SBFrame, function: int, timeout_ms: int) -> int:
    value = frame.EvaluateExpression(f"((unsigned long (*)(void)) {function:#x})()")
    check(value.GetError())
    return int(value.GetValueAsUnsigned())
