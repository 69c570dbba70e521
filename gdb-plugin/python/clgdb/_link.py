"""The few operations on which the Python API rests. Their data is plain, so it can cross a pipe."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Protocol

from ._backend import Json, Resumption
from ._native import Contents, Error
from ._plugin import Plugin

Hook = Callable[[Json], bool | None]
"""It is given a `Report` as a dict."""


class Link(Protocol):
    def query(self, command: str) -> Json: ...
    def contents(self, view: str) -> Contents: ...
    def execute(self, command: str) -> str: ...
    def evaluate(self, expression: str) -> object: ...
    def break_at(self, location: str) -> None: ...
    def resume(self, how: Resumption) -> Json: ...
    def add_hook(self, trigger: Json, hook: Hook) -> int: ...
    def remove_hook(self, number: int) -> None: ...


class LocalLink:
    """The link to the debugger that this Python is part of."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin, self._backend = plugin, plugin.backend

    def query(self, command: str) -> Json:
        return self._plugin.query(command)

    def contents(self, view: str) -> Contents:
        return self._plugin.inspector.contents(view)

    def execute(self, command: str) -> str:
        return self._backend.execute(command)

    def evaluate(self, expression: str) -> object:
        return self._backend.value_of(expression)

    def break_at(self, location: str) -> None:
        self._backend.break_at(location)

    def resume(self, how: Resumption) -> Json:
        if self._plugin.is_in_hook:
            raise Error("a hook cannot run the program; it returns False to let it go on")
        if how != "run" and self._backend.state() != "live":
            raise Error("the program is not running")
        self._plugin.last_stop = None
        ending = self._backend.resume(how)
        if "exit_code" in ending:
            return ending
        report = self._plugin.last_stop
        with suppress(Error):
            ending["item"] = self.query("item")["global_id"]
        return {**ending, "frame": self._backend.selected_frame(), "report": report and asdict(report)}

    def add_hook(self, trigger: Json, hook: Hook) -> int:
        number = self._plugin.inspector.add_hidden_breakpoint(json.dumps(trigger))
        self._plugin.hooks[number] = lambda report: hook(asdict(report))
        return number

    def remove_hook(self, number: int) -> None:
        self._plugin.hooks.pop(number, None)
        self._plugin.inspector.remove_hidden_breakpoint(number)
