"""A `Link` across a socket: plain Python at one end, and a debugger that it has started at the other.

Either end may call the other, also while it waits for an answer: that is how a hook reads buffers.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from . import _plugin
from ._backend import Json, Resumption
from ._link import Hook, LocalLink
from ._native import Contents, Error


class Channel:
    def __init__(self, connection: Connection, perform: Callable[..., Any], timeout: float | None) -> None:
        self._connection, self._perform, self._timeout = connection, perform, timeout

    def call(self, *request: object) -> Any:
        self._connection.send(("call", request))
        return self.serve()

    def serve(self) -> Any:
        """Performs the other end's calls, until an answer comes."""
        while True:
            if not self._connection.poll(self._timeout):
                raise TimeoutError
            kind, content = self._connection.recv()
            if kind == "result":
                return content
            if kind == "error":
                raise Error(content)
            try:
                answer = ("result", self._perform(*content))
            except Error as error:
                answer = ("error", str(error))
            self._connection.send(answer)


def serve(descriptor: int) -> None:
    """The debugger's end. It returns when the other end has closed."""
    assert _plugin.current
    link = LocalLink(_plugin.current)

    def perform(method: str, *arguments: Any) -> Any:
        if method == "add_hook":
            trigger, key = arguments
            return link.add_hook(trigger, lambda report: channel.call(key, report))
        return getattr(link, method)(*arguments)

    connection = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    channel = Channel(connection, perform, None)
    with suppress(EOFError, ConnectionError):
        channel.serve()


class RemoteLink:
    """Plain Python's end. `ended` gives the error for a debugger that has died or taken too long."""

    def __init__(self, connection: Connection, timeout: float | None, ended: Callable[[bool], Error]) -> None:
        self._channel = Channel(connection, self._run_hook, timeout)
        self._ended = ended
        self._hooks: list[Hook] = []
        self._hook_exception: BaseException | None = None

    def _call(self, *request: object) -> Any:
        try:
            return self._channel.call(*request)
        except (EOFError, OSError) as cause:
            raise self._ended(isinstance(cause, TimeoutError)) from None

    def _run_hook(self, key: int, report: Json) -> bool | None:
        try:
            return self._hooks[key](report)
        except BaseException as exception:
            self._hook_exception = exception
            return True

    def query(self, command: str) -> Json:
        return self._call("query", command)

    def contents(self, view: str) -> Contents:
        contents: Contents = self._call("contents", view)
        return contents

    def execute(self, command: str) -> str:
        return str(self._call("execute", command))

    def evaluate(self, expression: str) -> object:
        return self._call("evaluate", expression)

    def break_at(self, location: str) -> None:
        self._call("break_at", location)

    def resume(self, how: Resumption) -> Json:
        """A hook's exception stops the program, and is raised here."""
        ending = self._call("resume", how)
        exception, self._hook_exception = self._hook_exception, None
        if exception:
            raise exception
        return ending

    def add_hook(self, trigger: Json, hook: Hook) -> int:
        self._hooks.append(hook)
        return int(self._call("add_hook", trigger, len(self._hooks) - 1))

    def remove_hook(self, number: int) -> None:
        self._call("remove_hook", number)
