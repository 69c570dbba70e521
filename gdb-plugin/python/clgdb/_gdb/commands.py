"""The `cl` command."""

import gdb

from .._native import Error
from .._plugin import Plugin


class _Command(gdb.Command):
    """`cl`, or with `name` one of its subcommands, which gdb needs to know of for `help` and `apropos`."""

    def __init__(self, plugin: Plugin, name: str, help_text: str) -> None:
        self.__doc__ = help_text
        self._plugin, self._name = plugin, name
        super().__init__(f"cl {name}", gdb.COMMAND_USER, prefix=not name)

    def invoke(self, argument: str, from_tty: bool) -> None:
        # As with gdb's own commands, Return repeats only those that step.
        if self._name != "back":
            self.dont_repeat()
        try:
            text = self._plugin.inspector.execute(f"{self._name} {argument}")
        except Error as error:
            raise gdb.GdbError(f"clgdb: {error}") from None
        if text:
            gdb.write(f"{text}\n")

    def complete(self, text: str, word: str | None) -> list[str] | int:
        # gdb also ends a word at `#`, `-` and `.`, and wants only what replaces its own `word`.
        typed = text.rpartition(" ")[2]
        skipped = len(typed) - len(word or "")
        candidates = self._plugin.inspector.complete(f"{self._name} {text}".lstrip())
        return [candidate[skipped:] for candidate in candidates]


def install(plugin: Plugin) -> None:
    _Command(plugin, "", "Debug OpenCL. `cl help` tells more.")
    for name, _ in plugin.inspector.command_summaries():
        _Command(plugin, name, plugin.inspector.execute(f"help {name}"))
