"""The part of the plugin that is the same in every debugger: starting the program, and deciding on stops."""

import json
import os
import traceback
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

    @property
    def is_wanted(self) -> bool:
        """Whether the user wants this stop, apart from what hooks say."""
        return bool(self.breakpoints) or self.event_name == "launch-ended"


class Plugin:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.inspector = Inspector(backend)
        self.event_handlers: dict[str, Callable[[Report], bool]] = {}
        """By event name. A handler takes the place of a stop in the host, and tells whether to stop."""
        self.hooks: dict[int, Callable[[Report], bool | None]] = {}
        """Python's hooks, by the numbers of their hidden breakpoints."""
        self.is_in_hook = False
        self.is_interrupt_unseen: Callable[[], bool] = lambda: False
        """Whether an IDE has interrupted the program for a moment, and not the user."""
        self.last_stop: Report | None = None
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

    def has_hooks(self, report: Report) -> bool:
        return any(number in self.hooks for number in report.hidden_breakpoints)

    def decide(self, report: Report) -> bool:
        """Runs the hooks, and tells whether to stop. A hook's True wins, then False, then breakpoints."""
        verdicts = [
            _run_hook(self, self.hooks[it], report) for it in report.hidden_breakpoints if it in self.hooks
        ]
        return True in verdicts or (False not in verdicts and report.is_wanted)

    def announce(self, report: Report) -> None:
        """Tells the user why the program has stopped."""
        self.last_stop = report
        error = report.details.get("error") or {}
        call = report.details.get("call", report.details)
        function = call if isinstance(call, str) else error.get("function") or call.get("function")
        self.backend.set_convenience("cl_error", error.get("code", 0))
        self.backend.set_convenience("cl_call", function)
        if report.text:
            self.backend.say(f"\n{report.text}")

    def on_witness(self) -> None:
        """The program has called one of `WITNESS_FUNCTIONS`."""
        if self.inspector.is_attached():
            self.inspector.send_directives()
        elif not self._has_warned:
            self._has_warned = True
            self.backend.say(_NOT_ATTACHED)


def _run_hook(plugin: Plugin, hook: Callable[[Report], bool | None], report: Report) -> bool | None:
    plugin.is_in_hook = True
    try:
        verdict = hook(report)
    except BaseException as exception:
        # Even `sys.exit` and Ctrl-C only stop the program: the debugger has to get its answer.
        plugin.backend.say(
            f"clgdb: a Python hook failed, so the program stops.\n{users_traceback(exception)}"
        )
        return True
    finally:
        plugin.is_in_hook = False
    return None if verdict is None else bool(verdict)


def users_traceback(exception: BaseException) -> str:
    """The exception as Python shows it, without clgdb's own frames."""
    shown = traceback.TracebackException.from_exception(exception)
    shown.stack[:] = [
        frame for frame in shown.stack if not frame.filename.startswith(os.path.dirname(__file__))
    ]
    return "".join(shown.format()).rstrip()


current: Plugin | None = None
"""The plugin of the debugger that this Python is part of."""
