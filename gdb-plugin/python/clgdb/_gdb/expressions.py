"""Keeps gdb from misreading `&&` and vector literals in a kernel's expressions.

In OpenCL C, gdb 13 gives the opposite of `a && b`. Every gdb takes `(float2)(a, b)` for twice `b`.
"""

import re
from functools import cache

import gdb

from .._backend import Backend
from .._kernels import VECTOR_LITERAL
from .._native import Inspector
from .support import execute, holds_kernels
from .versions import is_in_kernel, locations

_OPTIONS = re.compile(r"\s*(?:-.*?--\s)?\s*(?:/\w+)?")
_REWRITTEN_COMMANDS = re.compile(
    r"(p|pr|pri|prin|print|inspect|cl|t?b|t?br\w*|cond\w*|set +var\w*|[ar]?wa\w*)\b"
)


def evaluate(expression: str) -> gdb.Value:
    return gdb.parse_and_eval(_rewritten(expression))


def _rewritten(expression: str) -> str:
    return Inspector.expression_for_gdb(expression) if is_in_kernel() else expression


@cache
def _inverts_and() -> bool:
    return execute("with language opencl -- output 1 && 1").strip() == "0"


def _run(command: str, from_tty: bool) -> None:
    try:
        gdb.execute(command, from_tty)
    except gdb.error as error:
        raise gdb.GdbError(str(error)) from None
    except KeyboardInterrupt:
        raise gdb.GdbError("Quit") from None


class _Print(gdb.Command):
    """gdb shows an expression to no hook, so this takes the place of `print`. `call` does the same work."""

    def __init__(self) -> None:
        self.__doc__ = execute("help print").partition("\n")[2]
        super().__init__("print", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        options = _OPTIONS.match(argument)
        start, count = options.end() if options else 0, gdb.history_count()
        _run(f"call {argument[:start]} {_rewritten(argument[start:])}", from_tty)
        if gdb.history_count() == count:
            gdb.write(f"${gdb.add_history(gdb.parse_and_eval('(void)0'))} = void\n")


class _SetVariable(gdb.Command):
    """Likewise. A plain `set` does the same work, and the brackets keep it from naming a setting."""

    def __init__(self) -> None:
        self.__doc__ = execute("help set variable").partition("\n")[2]
        super().__init__("set variable", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        _run(f"set ({_rewritten(argument)})", from_tty)


class _Expressions:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._commands: list[gdb.Command] = []
        self._last_command = ""

    def on_objfile(self, event: gdb.NewObjFileEvent) -> None:
        if not self._commands and holds_kernels(event.new_objfile):
            self._commands = [_Print(), _SetVariable()]

    def on_new_breakpoint(self, breakpoint: gdb.Breakpoint) -> None:
        if breakpoint.expression and is_in_kernel() and self._is_misread(breakpoint.expression):
            self._warn(breakpoint.expression)
        self.on_breakpoint(breakpoint)

    def on_breakpoint(self, breakpoint: gdb.Breakpoint) -> None:
        condition = breakpoint.condition or ""
        if not self._is_misread(condition):
            return
        symtabs = (gdb.find_pc_line(it.address).symtab for it in locations(breakpoint))
        is_watch = breakpoint.expression is not None
        if is_in_kernel() if is_watch else any(it and holds_kernels(it.objfile) for it in symtabs):
            rewritten = Inspector.expression_for_gdb(condition)
            if rewritten != condition:
                execute(f"condition -force {breakpoint.number} {rewritten}")

    def on_prompt(self, *_: object) -> None:
        """Other commands cannot be replaced, so this looks at gdb's history."""
        if not is_in_kernel():
            return
        command = execute("show commands").rstrip().rpartition("\n")[2]
        typed = command.strip().partition(" ")[2].strip()
        if command != self._last_command and self._is_misread(typed) and not _REWRITTEN_COMMANDS.match(typed):
            self._warn(typed)
        self._last_command = command

    def _warn(self, text: str) -> None:
        self._backend.say(
            "clgdb: in a kernel, gdb gets && or a vector literal wrong in this command. "
            f"Write it as: {Inspector.expression_for_gdb(text)}"
        )

    def _is_misread(self, text: str) -> bool:
        return bool(VECTOR_LITERAL.search(text)) or ("&&" in text and _inverts_and())


def install(backend: Backend) -> None:
    expressions = _Expressions(backend)
    gdb.events.new_objfile.connect(expressions.on_objfile)
    gdb.events.breakpoint_created.connect(expressions.on_new_breakpoint)
    gdb.events.breakpoint_modified.connect(expressions.on_breakpoint)
    gdb.events.before_prompt.connect(expressions.on_prompt)
