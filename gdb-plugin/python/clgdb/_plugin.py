"""The part of the plugin that is the same in every debugger: starting the program, and deciding on stops."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from ._backend import Backend, Json
from ._native import Error, Inspector

WITNESS_FUNCTIONS = ("clGetDeviceInfo", "clCreateCommandQueue", "clCreateCommandQueueWithProperties")
"""Every program that uses OpenCL calls one of these, and never as its first call."""

_NOT_ATTACHED = (
    "clgdb: this program uses OpenCL, but clgdb is not attached to it, so no error will stop it.\n"
    "A process that the debugger did not start must be started with `clgdb run`. "
    "Otherwise, `clgdb doctor` looks for the cause."
)


@dataclass
class Report:
    """A `StopReport` of `clgdb-inspect`: why the library called the debugger."""

    event: Json
    breakpoints: list[int]
    hidden_breakpoints: list[int]
    text: str
    caller: Json
    return_address: int | None

    @property
    def event_name(self) -> str:
        return str(self.event if isinstance(self.event, str) else next(iter(self.event)))

    @property
    def details(self) -> Json:
        return None if isinstance(self.event, str) else self.event[self.event_name]


class Plugin:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.inspector = Inspector(backend)
        self.event_handlers: dict[str, Callable[[Report], bool]] = {}
        """By event name. A handler takes the place of a stop in the host's code, and tells whether to stop."""
        self._has_warned = False
        backend.services["settings_changed"] = self.prepare_run

    def prepare_run(self) -> None:
        """Gives the next run the variables that put the library into it."""
        self._has_warned = False
        try:
            inherited = self.backend.environment()
            for name, value in self.inspector.environment(inherited):
                if inherited.get(name) != value:
                    self.backend.set_variable(name, value)
        except Error as error:
            self.backend.say(f"clgdb: {error}")

    def query(self, command: str) -> Json:
        """The data of what follows `cl` on a command line."""
        return json.loads(self.inspector.query(command))

    def report(self, blob: int) -> Report:
        return Report(**json.loads(self.inspector.on_stop(blob, self.backend.wants_colour())))

    def announce(self, report: Report) -> None:
        """Tells the user why the program has stopped in the host's code."""
        details = report.details
        error = details.get("error") if report.event_name == "after-call" else None
        call = details.get("call") if report.event_name == "after-call" else details
        self.backend.set_convenience("cl_error", error["code"] if error else 0)
        self.backend.set_convenience("cl_call", (error or call).get("function") or details.get("call"))
        self.backend.say(f"\n{report.text}")

    def on_witness(self) -> None:
        """The program has called one of `WITNESS_FUNCTIONS`."""
        if self.inspector.is_attached():
            self.inspector.send_directives()
        elif not self._has_warned:
            self._has_warned = True
            self.backend.say(_NOT_ATTACHED)


current: Plugin | None = None
"""The plugin of the debugger that this Python is part of."""
