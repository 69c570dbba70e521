"""The `cl` command."""

from collections.abc import Callable

import lldb

from .._native import Error
from .._plugin import Plugin
from .backend import LldbBackend
from .support import published, quoted


def _complete(plugin: Plugin) -> Callable[..., None]:
    def complete(debugger: object, line: str, result: lldb.SBCommandReturnObject, _: object) -> None:
        """List the words that may finish or follow these: cl complete break error CL_INVALID_W"""
        words = plugin.inspector.complete(line)
        # LLDB has dropped a last space.
        if line.split()[-1:] == words:
            words = plugin.inspector.complete(f"{line} ")
        result.AppendMessage("\n".join(words) or "clgdb has no words to offer here.")

    return complete


def _command(plugin: Plugin, name: str, summary: str) -> type:
    class Command:
        def __init__(self, debugger: lldb.SBDebugger, _: object) -> None:
            pass

        def __call__(self, _: object, line: str, context: object, result: lldb.SBCommandReturnObject) -> None:
            try:
                if text := plugin.inspector.execute(f"{name} {line}"):
                    result.AppendMessage(text)
            except Error as error:
                result.SetError(f"clgdb: {error}")

        def get_short_help(self) -> str:
            return f"{summary}."

        def get_long_help(self) -> str:
            return plugin.inspector.execute(f"help {name}").partition("\n")[2]

    return Command


def install(plugin: Plugin, backend: LldbBackend) -> None:
    backend.execute(f"command container add -h {quoted('Debug OpenCL. cl help tells more.')} cl")
    for name, summary in plugin.inspector.command_summaries():
        backend.execute(f"command script add -c {published(_command(plugin, name, summary))} cl {name}")
    # LLDB completes the arguments of a script's command only if it also parses them, which loses quotes.
    backend.execute(f"command script add -f {published(_complete(plugin))} cl complete")
