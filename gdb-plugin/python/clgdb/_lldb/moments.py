"""Runs clgdb's code just before LLDB lets the program go, or evaluates an expression.

LLDB's own events come only afterwards.
"""

import ctypes
import functools
import itertools
import os
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import lldb

Moment = Literal["step", "finish", "resume", "detach"]
"""A step starts from the innermost frame."""

_COMMANDS: dict[Moment, list[str]] = {
    "step": [f"thread {how}" for how in ("step-in", "step-over", "step-inst", "step-inst-over", "until")],
    "finish": ["thread step-out"],
    "resume": ["process continue", "thread continue"],
    "detach": ["process detach"],
}
_METHODS: list[tuple[Moment, type, list[str]]] = [
    ("step", lldb.SBThread, ["StepInto", "StepOver", "StepInstruction", "StepOverUntil"]),
    ("finish", lldb.SBThread, ["StepOut", "StepOutOfFrame", "RunToAddress"]),
    ("resume", lldb.SBProcess, ["Continue"]),
    ("detach", lldb.SBProcess, ["Detach"]),
]

_SET_OVERRIDE = "_ZN4lldb20SBCommandInterpreter26SetCommandOverrideCallbackEPKcPFbPvPS2_ES3_"
"""A part of LLDB's stable C++ interface that Python has only from LLDB 19 on."""
_Override = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(ctypes.c_char_p))


def _liblldb() -> ctypes.CDLL:
    """The copy of LLDB's library that this process has loaded."""
    loaded = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return ctypes.CDLL(re.findall(r"/.*/liblldb[^/\n]*\.so[.\w]*", loaded)[0])


class Moments:
    def __init__(self, debugger: lldb.SBDebugger) -> None:
        self._listeners: list[Callable[[Moment], None]] = []
        self._expression_listeners: list[Callable[[str], None]] = []
        self.substitutes: dict[str, Callable[[list[str]], bool]] = {}
        """By command. Each is given the arguments, and tells whether it has done the command's work."""
        self.raw_substitutes: dict[str, Callable[[str], bool]] = {}
        """The same for the commands that take their whole line."""
        self._interpreter = debugger.GetCommandInterpreter()
        self._set_override = _liblldb()[_SET_OVERRIDE]
        self._set_override.argtypes = [ctypes.c_void_p, ctypes.c_char_p, _Override, ctypes.c_void_p]
        self._overrides: list[object] = []
        """LLDB has only their addresses."""
        for moment, commands in _COMMANDS.items():
            self.before_commands(commands, functools.partial(self._tell, moment))
        self.before_commands(["expression", "dwim-print"], self._tell_expression)
        for moment, owner, names in _METHODS:
            for name in names:
                self._before_method(owner, name, moment)

    def connect(self, listener: Callable[[Moment], None]) -> None:
        self._listeners.append(listener)

    def before_expression(self, listener: Callable[[str], None]) -> None:
        """The listener is given the command's text."""
        self._expression_listeners.append(listener)

    def _tell_expression(self, text: str) -> None:
        for listener in self._expression_listeners:
            listener(text)

    def before_commands(self, commands: list[str], listener: Callable[[str], None]) -> None:
        """A command can have only one listener."""

        def override(command: str, _: object, words: Sequence[bytes]) -> bool:
            """False lets LLDB go on with the command, as it must even after an exception."""
            try:
                if substitute := self.substitutes.get(command):
                    given = itertools.takewhile(lambda word: word is not None, words)
                    if substitute([os.fsdecode(word) for word in given][len(command.split()) :]):
                        return True
                listener(os.fsdecode(words[0]))
                if raw_substitute := self.raw_substitutes.get(command):
                    return raw_substitute(os.fsdecode(words[0]))
            except Exception:
                traceback.print_exc(file=sys.__stderr__)
            return False

        for command in commands:
            self._overrides.append(_Override(functools.partial(override, command)))
            self._set_override(int(self._interpreter.this), command.encode(), self._overrides[-1], None)

    def _tell(self, moment: Moment, _: str = "") -> None:
        for listener in self._listeners:
            listener(moment)

    def _before_method(self, owner: type, name: str, moment: Moment) -> None:
        before_method(owner, name, lambda *_: self._tell(moment))


def before_method(owner: type, name: str, listener: Callable[..., None]) -> None:
    """For a method of LLDB's Python API. The listener is given its arguments."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def wrapper(*arguments: object) -> object:
        listener(*arguments)
        return method(*arguments)

    setattr(owner, name, wrapper)
