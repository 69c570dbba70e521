"""Runs clgdb's code just before LLDB lets the program go, or evaluates an expression.

LLDB's own events come only afterwards.
"""

import ctypes
import functools
import os
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import lldb

Moment = Literal["step", "until", "resume", "detach"]
STEPS = ("step", "until")
"""These start from the innermost frame."""

_COMMANDS: dict[Moment, list[str]] = {
    "step": [f"thread {how}" for how in ("step-in", "step-over", "step-inst", "step-inst-over")],
    "until": ["thread until"],
    "resume": ["process continue", "thread continue", "thread step-out"],
    "detach": ["process detach"],
}
_METHODS: list[tuple[Moment, type, list[str]]] = [
    ("step", lldb.SBThread, ["StepInto", "StepOver", "StepInstruction"]),
    ("until", lldb.SBThread, ["StepOverUntil"]),
    ("resume", lldb.SBThread, ["StepOut", "StepOutOfFrame", "RunToAddress"]),
    ("resume", lldb.SBProcess, ["Continue"]),
    ("detach", lldb.SBProcess, ["Detach"]),
]

_SET_OVERRIDE = "_ZN4lldb20SBCommandInterpreter26SetCommandOverrideCallbackEPKcPFbPvPS2_ES3_"
"""A part of LLDB's stable C++ interface that Python has only from LLDB 19 on."""
_Override = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(ctypes.c_char_p))


class Moments:
    def __init__(self, debugger: lldb.SBDebugger) -> None:
        self._listeners: list[Callable[[Moment], None]] = []
        self._interpreter = debugger.GetCommandInterpreter()
        self._set_override = _lldb_library()[_SET_OVERRIDE]
        self._set_override.argtypes = [ctypes.c_void_p, ctypes.c_char_p, _Override, ctypes.c_void_p]
        self._overrides: list[object] = []
        """LLDB has only their addresses."""
        for moment, commands in _COMMANDS.items():
            self._before_commands(commands, functools.partial(self._tell, moment))
        for moment, owner, names in _METHODS:
            for name in names:
                self._wrap(owner, name, moment)

    def connect(self, listener: Callable[[Moment], None]) -> None:
        self._listeners.append(listener)

    def before_expression(self, listener: Callable[[str], None]) -> None:
        """There can be only one. It is given the command's text."""
        self._before_commands(["expression", "dwim-print"], listener)

    def _before_commands(self, commands: list[str], listener: Callable[[str], None]) -> None:
        def override(_: object, words: Sequence[bytes]) -> bool:
            """False lets LLDB go on with the command, as it must even after an exception."""
            try:
                listener(os.fsdecode(words[0]))
            except Exception:
                traceback.print_exc(file=sys.__stderr__)
            return False

        self._overrides.append(_Override(override))
        for command in commands:
            self._set_override(int(self._interpreter.this), command.encode(), self._overrides[-1], None)

    def _tell(self, moment: Moment, _: str = "") -> None:
        for listener in self._listeners:
            listener(moment)

    def _wrap(self, owner: type, name: str, moment: Moment) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        def wrapper(*arguments: object) -> object:
            self._tell(moment)
            return method(*arguments)

        setattr(owner, name, wrapper)


def _lldb_library() -> ctypes.CDLL:
    loaded = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return ctypes.CDLL(re.findall(r"/.*/liblldb[^/\n]*\.so[.\w]*", loaded)[0])
