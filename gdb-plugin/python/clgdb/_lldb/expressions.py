"""Takes LLDB's `expression` command, and its breakpoints' conditions, through `builtins`."""

import re

import lldb

from .._native import Error
from . import builtins
from .backend import LldbBackend
from .support import holds_kernels, published

_TAKEN = re.compile(r"true /\* clgdb tests: (.*) \*/", re.DOTALL)
"""What LLDB is given in place of a condition with a built-in."""


def condition_of(breakpoint: lldb.SBBreakpoint) -> str | None:
    """As the user typed it."""
    condition = breakpoint.GetCondition() or None
    taken = _TAKEN.fullmatch(condition or "")
    return str(taken[1]) if taken else condition


class Expressions:
    def __init__(self, backend: LldbBackend) -> None:
        self._backend = backend
        self._is_substituting = False
        self._test = published(lambda frame, location, _: self._holds(frame, location))
        backend.moments.raw_substitutes["expression"] = self._expression
        backend.moments.raw_substitutes["dwim-print"] = self._expression

    def _expression(self, line: str) -> bool:
        """Tells whether it has done the command's work."""
        parts = re.fullmatch(r"(\S+ +(?:-(?:-|.*? --) +)?)(.*)", line, re.DOTALL)
        if self._is_substituting or not parts:
            return False
        self._is_substituting = True
        try:
            text = builtins.resolved(self._backend.frame, parts[2])
            if text == parts[2]:
                return False
            self._backend.reply(self._backend.execute(parts[1] + text))
        except Error as error:
            self._backend.reply(f"error: {error}\n")
        finally:
            self._is_substituting = False
        return True

    def take_condition(self, breakpoint: lldb.SBBreakpoint) -> None:
        """A callback tests a kernel's condition with a built-in, unless the breakpoint has commands."""
        condition = condition_of(breakpoint)
        if not condition or "*/" in condition or builtins.NAMES.isdisjoint(builtins.CALL.findall(condition)):
            return
        in_host = any(it.IsEnabled() and not holds_kernels(it.GetAddress().module) for it in breakpoint)
        commands = lldb.SBStringList()
        breakpoint.GetCommandLineCommands(commands)
        if in_host or any(self._test not in line for line in commands):
            wanted = condition
        else:
            wanted = f"true /* clgdb tests: {condition} */"
        if wanted != breakpoint.GetCondition():
            breakpoint.SetCondition(wanted)
            if wanted != condition:
                breakpoint.SetScriptCallbackFunction(self._test)

    def _holds(self, frame: lldb.SBFrame, location: lldb.SBBreakpointLocation) -> bool:
        taken = _TAKEN.fullmatch(location.GetBreakpoint().GetCondition() or "")
        with self._backend.at(frame):
            try:
                holds = not taken or bool(self._backend.value_of(f"!!({taken[1]})"))
            except Error as error:
                self._backend.say(
                    f"clgdb: breakpoint {location.GetBreakpoint().id} stops without its condition: {error}"
                )
                return True
        if not holds:
            self._backend.causes.note_passing(frame.thread, frame.pc)
        return holds
