"""Lets a work-item's backtrace go on to the host's lines that launched it."""

from contextlib import suppress

import lldb

from .._kernels import launch_stack
from .._native import Error
from .._plugin import Plugin
from .backend import LldbBackend
from .support import published


def install(plugin: Plugin, backend: LldbBackend) -> None:
    def backtrace(
        debugger: lldb.SBDebugger,
        line: str,
        context: lldb.SBExecutionContext,
        result: lldb.SBCommandReturnObject,
        _: object,
    ) -> None:
        """Show the current thread's call stack, and for a work-item the host's lines that launched it.

        Syntax: bt [<digit> | all]"""
        debugger.GetCommandInterpreter().HandleCommand(f"_regexp-bt {line}", context, result)
        with backend.at(context.frame):
            if text := result.Succeeded() and launch_stack(plugin):
                result.AppendMessage(text)

    # A user's own `bt` that is no alias stays.
    with suppress(Error):
        backend.execute("command unalias bt")
        backend.execute(f"command script add -f {published(backtrace)} bt")
