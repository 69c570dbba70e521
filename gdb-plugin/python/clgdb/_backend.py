"""All that clgdb needs from a debugger. `_gdb` and `_lldb` each implement it.

A method that cannot do its job raises `clgdb.Error` with one line for the user.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

Json = Any
Resumption = Literal["run", "continue", "next", "step", "finish"]
State = Literal["no-process", "live", "core"]


class Backend(ABC):
    name: Literal["gdb", "lldb"]

    def __init__(self) -> None:
        always = (
            self.state,
            self.local_pid,
            self.symbol,
            self.evaluate,
            self.find_type,
            self.frames_at,
            self.call,
            self.variable_names,
        )
        self.services: dict[str, Callable[..., Json]] = {method.__name__: method for method in always}
        """What the commands may ask for by name."""
        self.work_items: Callable[[], dict[int, bool]] = dict
        """By thread id, whether each work-item of the group in focus is the one that runs."""
        self.is_calling = False
        """True during `call`, when changes to breakpoints and threads are clgdb's own doing."""
        self.is_travelling = False
        """True while a work-item goes back, or the focus moves. Arriving at a breakpoint so is no hit."""

    def ask(self, service: str, arguments: str) -> str:
        was_travelling = self.is_travelling
        self.is_travelling |= service in ("travel", "visit")
        try:
            return json.dumps(self.services[service](*json.loads(arguments)))
        finally:
            self.is_travelling = was_travelling

    def local_pid(self) -> int | None:
        """The process's id, if it is of this machine: then this debugger, or its own server, traces it."""
        try:
            tracer = _status(self.pid(), "TracerPid")
            return self.pid() if os.getpid() in (tracer, _status(tracer, "PPid")) else None
        except OSError:
            return None

    def was_attached(self) -> bool:
        """Whether the process was not started by its debugger, which will probably leave it running."""
        pid = self.local_pid()
        if pid is None:
            return False
        tracer = _status(pid, "TracerPid")
        # The debugger may have followed a child.
        with suppress(OSError):
            while pid not in (0, tracer):
                pid = _status(pid, "PPid")
        return pid != tracer

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def pid(self) -> int: ...

    @abstractmethod
    def read(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def write(self, address: int, data: bytes) -> None: ...

    @abstractmethod
    def symbol(self, name: str) -> int | None:
        """The address of an exported symbol."""

    @abstractmethod
    def evaluate(self, expression: str) -> Json:
        """A `Value` of `clgdb-inspect`."""

    @abstractmethod
    def find_type(self, name: str) -> Json:
        """A `Type` of `clgdb-model`, or None."""

    @abstractmethod
    def frames_at(self, return_address: int) -> list[Json]:
        """The `Frame`s of the call that returns there, innermost first."""

    @abstractmethod
    def call(self, function: int, timeout_ms: int) -> int:
        """Calls a function of no arguments, with breakpoints off and the application's threads held."""

    @abstractmethod
    def variable_names(self) -> list[str]:
        """Those of the selected frame."""

    @abstractmethod
    def execute(self, command: str) -> str:
        """Runs one of the debugger's own commands, and gives its output."""

    @abstractmethod
    def setting(self, name: str) -> str:
        """One of the debugger's own settings, as the user would type it."""

    @abstractmethod
    def change_setting(self, name: str, value: str) -> None: ...

    @abstractmethod
    def resume(self, how: Resumption) -> Json:
        """Runs the program until it stops, and gives its `exit_code` or `signal`, if it has one."""

    @abstractmethod
    def selected_frame(self) -> Json:
        """A `Frame`."""

    @abstractmethod
    def value_of(self, expression: str) -> object:
        """A number, a tuple for a vector, a list for an array, a dict for a struct, or else text."""

    @abstractmethod
    def break_at(self, location: str) -> None:
        """Sets one of the debugger's own breakpoints, at FILE:LINE or a function."""

    @abstractmethod
    def say(self, text: str) -> None:
        """Shows a message on the debugger's console."""

    @abstractmethod
    def wants_colour(self) -> bool: ...

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The variables that the program would start with."""

    @abstractmethod
    def set_variable(self, name: str, value: str) -> None:
        """Sets one of those."""

    @abstractmethod
    def set_convenience(self, name: str, value: int | str | None) -> None:
        """Sets `$name` for the user's expressions."""


def _status(pid: int, field: str) -> int:
    with open(f"/proc/{pid}/status", "rb") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(f"{field}:".encode()))
