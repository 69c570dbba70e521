"""Lets a work-item's backtrace go on to the host's lines that launched it."""

import gdb

from .._kernels import launch_stack
from .._plugin import Plugin
from .support import execute


class _Where(gdb.Command):
    """Show the host's lines that launched the selected work-item. `backtrace` does this by itself."""

    def __init__(self, plugin: Plugin) -> None:
        super().__init__("maintenance clgdb-where", gdb.COMMAND_MAINTENANCE)
        self._plugin = plugin

    def invoke(self, argument: str, from_tty: bool) -> None:
        if text := launch_stack(self._plugin):
            gdb.write(f"{text}\n")


def install(plugin: Plugin) -> None:
    _Where(plugin)
    execute("define hookpost-backtrace\nmaintenance clgdb-where\nend")
