"""The operations that the DAP server may ask for, and what they need from each debugger.

A request is the MI command `-clgdb HEX`, where HEX spells a JSON object, so that no text of the user's is
ever parsed as MI. Each answer and notice is a line `=clgdb JSON`. The server's
`debugger/operations.rs` has the type of each operation and of its reply.
"""

import base64
import json
import os
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from typing import TypeVar

from .._backend import Json
from .._native import Error
from .._plugin import Plugin, Report
from .breakpoints import Breakpoint
from .output import tell
from .variables import Variable, Variables, assign

Operation = TypeVar("Operation", bound=Callable[..., Json])
_OPERATIONS: set[str] = set()
_PAGE_BYTES = 4096
_LONGEST_GAP = 16 << 20
_INTERRUPTED = "it was interrupted"


def operation(method: Operation) -> Operation:
    _OPERATIONS.add(method.__name__)
    return method


def _is_kernels(frame: Json) -> bool:
    """Whether it is in a kernel's source, and not in the engine or the C library around that."""
    module = os.path.basename(frame["module"] or "")
    return bool(frame["file"]) and "clgdb" in module and not module.startswith("libclgdb_")


@dataclass
class Start:
    """What a program is started with, besides the debugger's list of variables."""

    arguments: list[str]
    exact_variables: dict[str, str | None]
    """Those that the debugger's own commands would spoil. None removes one."""
    streams: list[str]
    """The files for standard input, output and error."""
    folder: str
    """A private one, for temporary files."""


class Agent(ABC):
    failures: tuple[type[BaseException], ...] = (Error,)
    """The exceptions whose text is meant for the user."""

    def __init__(self, plugin: Plugin) -> None:
        self.plugin, self.backend = plugin, plugin.backend
        self.breakpoints: dict[int, Breakpoint] = {}
        self._told: Report | None = None
        self._variables = Variables(plugin.inspector)
        self.served = threading.Event()
        """Set when the request at hand has been served. Each request has a new one."""
        self.served.set()
        self._interrupted: threading.Event | None = None

    @contextmanager
    def serving(self) -> Iterator[None]:
        self.served = threading.Event()
        try:
            yield
        finally:
            self.served.set()

    def serve(self, encoded: str) -> None:
        request = json.loads(bytes.fromhex(encoded))
        try:
            if request["operation"] not in _OPERATIONS:
                raise Error("the plugin and the clgdb program are of different versions")
            if frame := request["frame"]:
                self.select(frame["thread"], frame["level"])
            tell(id=request["id"], result=getattr(self, request["operation"])(**request["arguments"]))
        except self.failures as error:
            tell(id=request["id"], error=_INTERRUPTED if self._interrupted is self.served else str(error))
        except KeyboardInterrupt:
            tell(id=request["id"], error=_INTERRUPTED)
        except BaseException as error:  # Even a panic must be answered, or the IDE would wait for ever.
            tell(id=request["id"], error=f"a fault in clgdb's plugin: {error!r}")

    @operation
    def nothing(self) -> None:
        """For a request that only selects a frame, or waits for the debugger."""
        return

    @operation
    def hear_interrupts(self, pipe: str, unseen_mark: str) -> None:
        """The server writes a byte to `pipe` to interrupt the program or the request at hand.
        While the file `unseen_mark` exists, it interrupts only to change breakpoints or the like."""
        self.plugin.is_interrupt_unseen = lambda: os.path.exists(unseen_mark)
        descriptor = os.open(pipe, os.O_RDONLY)

        def hear() -> None:
            while os.read(descriptor, 64):
                self._interrupted = self.served
                self.interrupt(self._interrupted)
            # The server has gone, and the debugger must get to the end of its input.
            self.interrupt(self.served)

        # gdb hangs if another thread than its main one takes a SIGCHLD.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        threading.Thread(target=hear, daemon=True).start()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    @operation
    def launch(
        self, arguments: list[str], env: dict[str, str | None], streams: list[str], folder: str
    ) -> int:
        """Starts the program, stopped at its first instruction, and gives its process id."""
        plain = {
            name: text for name, text in env.items() if text and text.isprintable() and text == text.strip()
        }
        for name, text in plain.items():
            self.backend.set_variable(name, text)
        self.plugin.prepare_run()
        # An empty or removed LD_PRELOAD must not take the library out again.
        ours = dict(self.plugin.inspector.environment({}))
        exact = {name: text for name, text in env.items() if name not in plain and name not in ours}
        return self.start(Start(arguments, exact, streams, folder))

    @operation
    def status(self) -> Json:
        """Where the program stands after a run."""
        report = self.plugin.last_stop
        status = self.describe_stop()
        status["breakpoints"] = {number: it.state() for number, it in self.breakpoints.items()}
        if report and report is not self._told:
            self._told = report
            status["report"] = {"event": report.event, "text": report.text, "breakpoints": report.breakpoints}
        return status

    @operation
    def forget(self) -> None:
        """Drops the references to variables."""
        self._variables.clear()

    @operation
    def inspect(self, request: Json) -> Json:
        """Answers one of the typed requests of `clgdb-protocol`."""
        return json.loads(self.plugin.inspector.serve(json.dumps(request)))

    @operation
    def cl(self, line: str) -> Json:
        return self.plugin.query(line)

    @operation
    def cl_text(self, line: str) -> str:
        return self.plugin.inspector.execute(line)

    @operation
    def cl_complete(self, line: str) -> list[str]:
        return self.plugin.inspector.complete(line)

    @operation
    def frames(self, top: int, start: int, count: int, in_kernel: bool) -> list[Json]:
        """A page of the frames from the level `top` on. Of clgdb's own, it has only the entry points."""
        numbered = (
            frame | {"level": level, "is_kernels": _is_kernels(frame)}
            for level, frame in enumerate(self.walk_frames(top), top)
        )
        runs = groupby(
            numbered, lambda frame: os.path.basename(frame["module"] or "").startswith("libclgdb_")
        )
        shown = (frame for is_own, run in runs for frame in (list(run)[-1:] if is_own else run))
        return list(islice(filter(_is_kernels, shown) if in_kernel else shown, start, start + count))

    @operation
    def scope(self, name: str) -> list[Json]:
        """The variables of the selected frame's `locals`, `globals` or `registers`."""
        return [self._variables.describe(variable) for variable in self.variables_in(name)]

    @operation
    def children(self, reference: int, start: int, count: int) -> list[Json]:
        return [self._variables.describe(it) for it in self._variables.get(reference).children(start, count)]

    @operation
    def evaluate(self, expression: str, may_call: bool) -> Json:
        return self._variables.describe(self.evaluated(expression, may_call))

    @operation
    def assign(self, reference: int, value: str) -> Json:
        return self._variables.describe(assign(self._variables.get(reference), value))

    @operation
    def read_memory(self, address: int, count: int) -> Json:
        """As much as can be read from the start, and how far it is from there to a page that can be."""
        data, at, end = bytearray(), address, address + count
        while at < end and (page := self._rest_of_page(at, end)):
            data += page
            at += len(page)
        last_tried = min(end, at + _LONGEST_GAP)
        while at < last_tried and not self._rest_of_page(at, at + 1):
            at = min(end, at + _PAGE_BYTES - at % _PAGE_BYTES)
        return {"data": base64.b64encode(data).decode(), "unreadableBytes": at - address - len(data)}

    def _rest_of_page(self, address: int, end: int) -> bytes:
        try:
            return self.backend.read(address, min(end - address, _PAGE_BYTES - address % _PAGE_BYTES))
        except (Error, OverflowError):
            return b""

    @operation
    def write_memory(self, address: int, data: str) -> int:
        try:
            content = base64.b64decode(data, validate=True)
        except ValueError:
            raise Error("the data is not Base64") from None
        self.backend.write(address, content)
        return len(content)

    @operation
    def add_breakpoint(self, number: int, spec: Json) -> Json:
        added = self.breakpoints[number] = self.make_breakpoint(spec)
        return added.state()

    @operation
    def remove_breakpoint(self, number: int) -> None:
        self.breakpoints.pop(number).remove()

    @operation
    @abstractmethod
    def load(self, program: str | None, source_map: dict[str, str]) -> None: ...

    @operation
    @abstractmethod
    def attach(self, pid: int | None, core: str | None, server: str | None) -> None: ...

    @operation
    @abstractmethod
    def break_in_main(self) -> bool:
        """Sets a breakpoint that stops once, if the program has a `main` with source."""

    @operation
    @abstractmethod
    def pass_termination(self) -> None:
        """Lets SIGTERM reach the program with no stop."""

    @operation
    @abstractmethod
    def end(self, kill: bool) -> None:
        """Kills the program, or lets it go."""

    @operation
    @abstractmethod
    def threads(self, known: list[int]) -> list[Json]:
        """The id in the operating system, and the name, of each that is not `known`."""

    @operation
    @abstractmethod
    def execute(self, command: str) -> str: ...

    @operation
    @abstractmethod
    def is_command(self, word: str) -> bool: ...

    @operation
    @abstractmethod
    def complete(self, command: str) -> list[str]:
        """The words that could stand for the last one of a debugger's command."""

    @abstractmethod
    def interrupt(self, served: threading.Event) -> None:
        """Stops the program, or else the request that will set `served`. This is not the main thread."""

    @abstractmethod
    def start(self, start: Start) -> int: ...

    @abstractmethod
    def select(self, thread: int, level: int) -> None: ...

    @abstractmethod
    def describe_stop(self) -> dict[str, Json]:
        """A `Status` of the DAP server, without `breakpoints` and `report`."""

    @abstractmethod
    def walk_frames(self, start: int) -> Iterator[Json]:
        """The selected thread's frames, from the level `start` outwards."""

    @abstractmethod
    def variables_in(self, scope: str) -> list[Variable]: ...

    @abstractmethod
    def evaluated(self, expression: str, may_call: bool) -> Variable: ...

    @abstractmethod
    def make_breakpoint(self, spec: Json) -> Breakpoint: ...
