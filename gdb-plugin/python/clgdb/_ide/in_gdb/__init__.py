"""The agent in gdb. gdb's own MI commands run the program; this does the rest."""

import os
import re
import shlex
import signal
import threading
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import gdb

from ... import _plugin
from ..._backend import Json
from ..._gdb.expressions import evaluate
from ..._gdb.support import execute, frames, setting
from ..._native import Error
from ..agent import Agent, Start
from ..breakpoints import Breakpoint
from ..output import tell
from ..variables import RETURNED, Variable
from . import variables
from .breakpoints import GdbBreakpoint

_SETTINGS = (
    "confirm off",
    "pagination off",
    "width 0",
    "charset UTF-8",
    "breakpoint pending on",
    "print thread-events off",
    "print inferior-events off",
    "print object on",
    "unwindonsignal on",
)
_SECONDS_BEFORE_SIGNAL = 1


class GdbAgent(Agent):
    failures = (Error, gdb.error, gdb.GdbError)

    def __init__(self, plugin: _plugin.Plugin) -> None:
        super().__init__(plugin)
        self._stops = 0
        self._events: list[gdb.StopEvent | gdb.ExitedEvent] = []
        """Of the last run. There are two when the plugin took a stop on into a work-item's thread."""
        self._is_running = False
        self._history_count = 0
        self._returned: tuple[gdb.Frame, gdb.Value] | None = None
        gdb.events.stop.connect(self._on_stop)
        gdb.events.exited.connect(self._on_stop)
        gdb.events.cont.connect(self._on_resume)
        gdb.events.breakpoint_modified.connect(self._on_modified)

    def _on_modified(self, native: gdb.Breakpoint) -> None:
        for it in self.breakpoints.values():
            if isinstance(it, GdbBreakpoint) and it.native is native:
                it.on_modified()

    def _on_resume(self, _: object) -> None:
        self._is_running, self._history_count = True, gdb.history_count()

    def _on_stop(self, event: gdb.StopEvent | gdb.ExitedEvent) -> None:
        if self.backend.is_calling:
            return
        self._events = [event] if self._is_running else [*self._events, event]
        self._stops, self._is_running, self._returned = self._stops + 1, False, None
        # The only value that a run adds to the history is that of `finish`.
        has_value = isinstance(event, gdb.StopEvent) and gdb.history_count() > self._history_count
        if has_value and not variables.is_vector(gdb.history(0).type):
            self._returned = gdb.newest_frame(), gdb.history(0)
        tell(moved=True)

    def interrupt(self, served: threading.Event) -> None:
        """A SIGINT would be lost in whichever of Python's handlers it met, so gdb's event loop does this."""
        is_heard = threading.Event()

        def stop_program() -> None:
            is_heard.set()
            thread = gdb.selected_thread()
            if not (served.is_set() and thread and thread.is_stopped()):
                gdb.execute("interrupt")

        gdb.post_event(stop_program)
        # That loop waits while gdb itself is at work.
        while not is_heard.wait(_SECONDS_BEFORE_SIGNAL) and not served.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    def load(self, program: str | None, source_map: dict[str, str]) -> None:
        for built_in, found_in in source_map.items():
            execute(f"set substitute-path {_quoted(built_in)} {_quoted(found_in)}")
        if program:
            execute(f"file {_quoted(program)}")

    def start(self, start: Start) -> int:
        # `set args` and `set environment` take one line, and leave its quoting to the user's shell.
        exact = start.exact_variables.items()
        lines = [
            f"unset {name}" if text is None else f"export {name}={shlex.quote(text)}" for name, text in exact
        ]
        stdin, stdout, stderr = map(shlex.quote, start.streams)
        lines.append(f'exec "$@" {shlex.join(start.arguments)} <{stdin} >{stdout} 2>{stderr}')
        script = Path(start.folder, "start.sh")
        script.write_text("\n".join(lines), encoding="utf-8")
        os.environ["SHELL"] = "/bin/sh"
        execute(f"set exec-wrapper /bin/sh {shlex.quote(str(script))}")
        execute("starti")
        return gdb.selected_inferior().pid

    def attach(self, pid: int | None, core: str | None, server: str | None) -> None:
        if core:
            # Only from gdb 15 on does this command take quotes.
            takes_quotes = int(re.findall(r"\d+", gdb.VERSION)[0]) >= 15
            execute(f"core-file {_quoted(core) if takes_quotes else core}")
        else:
            execute(f"target remote {server}" if server else f"attach {pid}")

    def break_in_main(self) -> bool:
        if found := gdb.lookup_global_symbol("main"):
            execute("tbreak -qualified main")
        return bool(found)

    def end(self, kill: bool) -> None:
        if self.backend.state() == "live":
            if not kill:
                self.plugin.inspector.withdraw_directives()
            execute("kill" if kill else "detach")

    def pass_termination(self) -> None:
        execute("handle SIGTERM nostop noprint pass")

    def threads(self, known: list[int]) -> list[Json]:
        skipped = set(known)
        others = (it for it in gdb.selected_inferior().threads() if _id_of(it) not in skipped)
        listed = sorted(others, key=lambda thread: thread.num)
        return [{"id": _id_of(thread), "name": thread.name} for thread in listed]

    def select(self, thread: int, level: int) -> None:
        selected = gdb.selected_thread()
        if not selected or _id_of(selected) != thread:
            found = next((it for it in gdb.selected_inferior().threads() if _id_of(it) == thread), None)
            if not found:
                raise Error(f"there is no thread {thread}")
            found.switch()
        frame = next(islice(frames(gdb.newest_frame()), level, None), None)
        if not frame:
            raise Error(f"thread {thread} has no frame {level}")
        frame.select()

    def describe_stop(self) -> dict[str, Json]:
        events, thread = self._events, gdb.selected_thread()
        if not thread:
            code = next((it.exit_code for it in events if hasattr(it, "exit_code")), None)
            fatal = gdb.convenience_variable("_exitsignal")
            return {"stops": self._stops, "exit_code": 128 + int(fatal) if code is None and fatal else code}
        hit = [it for event in events if isinstance(event, gdb.BreakpointEvent) for it in event.breakpoints]
        ours = [
            number
            for number, it in self.breakpoints.items()
            if isinstance(it, GdbBreakpoint) and it.native in hit
        ]
        name = next(
            (it.stop_signal for it in events if isinstance(it, gdb.SignalEvent)), self._signal_of_core()
        )
        return {
            "stops": self._stops,
            "frame": {"thread": _id_of(thread), "level": gdb.selected_frame().level()},
            "hit": ours,
            "at_breakpoint": any(not it.is_valid() or it.visible for it in hit),
            "signal": name if name and name.startswith("SIG") else None,
            "interrupted": name in ("SIGINT", "SIGSTOP"),
        }

    def _signal_of_core(self) -> str | None:
        if self.backend.state() != "core":
            return None
        try:
            return signal.Signals(int(gdb.parse_and_eval("$_siginfo.si_signo"))).name
        except (gdb.error, ValueError):
            return None

    def walk_frames(self, start: int) -> Iterator[Json]:
        for frame in islice(frames(gdb.newest_frame()), start, None):
            place, address = frame.find_sal(), frame.pc()
            yield {
                "function": frame.name(),
                "file": place.symtab.fullname() if place.symtab else None,
                "line": place.line,
                "address": address,
                "module": gdb.solib_name(address),
            }

    def variables_in(self, scope: str) -> list[Variable]:
        frame = gdb.selected_frame()
        if scope == "registers":
            return variables.registers(frame)
        found = variables.in_function(frame) if scope == "locals" else variables.in_file(frame)
        if scope == "locals" and self._returned and self._returned[0] == frame:
            found.insert(0, variables.GdbVariable(RETURNED, None, self._returned[1]))
        return found

    def evaluated(self, expression: str, may_call: bool) -> Variable:
        with setting("may-call-functions", "on" if may_call else "off"):
            value = evaluate(expression)
        return variables.GdbVariable(expression, expression, value)

    def execute(self, command: str) -> str:
        return execute(command)

    def is_command(self, word: str) -> bool:
        try:
            return bool(execute(f"help {word}"))
        except gdb.error:
            return False

    def complete(self, command: str) -> list[str]:
        lines = execute(f"complete {command}").splitlines()
        return [line[command.rfind(" ") + 1 :] for line in lines if "*** List may be truncated" not in line]

    def make_breakpoint(self, spec: Json) -> Breakpoint:
        return GdbBreakpoint(spec)


def _id_of(thread: gdb.InferiorThread) -> int:
    process, light, other = thread.ptid
    return light or other or process


def _quoted(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path) + '"'


class _Command(gdb.MICommand):
    def __init__(self, agent: Agent) -> None:
        super().__init__("-clgdb")
        self._agent = agent

    def invoke(self, arguments: list[str]) -> None:
        with self._agent.serving():
            self._agent.serve(arguments[0])


def install() -> None:
    assert _plugin.current
    for text in _SETTINGS:
        execute(f"set {text}")
    execute("handle SIGSTOP nopass")
    _Command(GdbAgent(_plugin.current))
