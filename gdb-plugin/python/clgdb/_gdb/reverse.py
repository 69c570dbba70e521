"""gdb's commands for running backwards, which in a kernel are `cl back`."""

import gdb

from .._native import Error
from .._plugin import Plugin
from .support import setting
from .versions import is_in_kernel

_WAYS = {"next": "", "step": "step", "finish": "finish", "continue": "continue"}
"""By gdb's forward command, the word that follows `cl back`."""


class _Reverse(gdb.Command):
    def __init__(self, plugin: Plugin, forward: str) -> None:
        self._plugin, self._forward = plugin, forward
        self.__doc__ = (
            f"Do `{forward}` backwards.\nIn a kernel this is `{f'cl back {_WAYS[forward]}'.strip()}`."
        )
        super().__init__(f"reverse-{forward}", gdb.COMMAND_RUNNING)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            if is_in_kernel():
                self._in_kernel(argument)
            else:
                self._in_recording(argument)
        except Error as error:
            raise gdb.GdbError(f"clgdb: {error}") from None
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None

    def _in_kernel(self, argument: str) -> None:
        text = self._plugin.inspector.execute(f"back {_WAYS[self._forward]} {argument}")
        if text:
            gdb.write(f"{text}\n")
        is_watching = any(it.enabled and it.expression for it in gdb.breakpoints())
        if self._forward == "continue" and is_watching:
            gdb.write("clgdb: going back stops at breakpoints, and not at watchpoints.\n")

    def _in_recording(self, argument: str) -> None:
        """What gdb's own command does, for `record` and rr."""
        with setting("exec-direction", "reverse"):
            gdb.execute(f"{self._forward} {argument}")


def install(plugin: Plugin) -> None:
    for forward in _WAYS:
        _Reverse(plugin, forward)
