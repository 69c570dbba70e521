"""The Python API of one debugging session, the same inside a debugger and in plain Python."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ._backend import Json
from ._events import Call, Failure, Finding, Stop, call_of, failure_of, finding_of, findings_of, stop_of
from ._link import Link
from ._objects import Buffer, Image, Kernel, Launch, Object, Program, Queue, object_of

Verdict = bool | None
T = TypeVar("T")
Handler = Callable[[T], Verdict]
Decorator = Callable[[Handler[T]], Handler[T]]
Item = int | Sequence[int] | str
"""A global id, `"first"` or `"all"`."""


class Session:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._hooks: list[tuple[Callable[..., Verdict], int]] = []

    def command(self, line: str) -> Any:
        """The data of a `cl` command, as `--json` gives it."""
        return self._link.query(line.strip().removeprefix("cl "))

    def launches(self, count: int = 20) -> list[dict[str, Any]]:
        """The last launches, as `cl launches --json` lists them."""
        return list(self._link.query(f"launches {count:d}")["launches"])

    def why(self, element: str) -> dict[str, Any]:
        """What `cl why --json` gives for an element such as `out[3]`."""
        return dict(self._link.query(f"why {element}"))

    def reload(self) -> list[str]:
        """Does `cl reload`, and names the programs that it has built."""
        return list(self._link.query("reload")["programs"])

    def execute(self, line: str) -> str:
        """The output of any of the debugger's commands."""
        return self._link.execute(line)

    def evaluate(self, expression: str) -> Any:
        """In the selected frame. A vector is a tuple, an array a list, and a struct a dict."""
        return self._link.evaluate(expression)

    def object(self, name: str) -> Any:
        """The object that `name` stands for, as a `Buffer`, a `Kernel` and so on."""
        is_argument = re.fullmatch(r"[\w#]+\.\w+", name)
        return object_of(
            self._link,
            self._link.query(f"info ({name})" if " " in name else f"info {name}")["id"],
            name if is_argument else None,
        )

    def objects(self) -> list[Object]:
        return self._list("objects")

    def buffers(self) -> list[Buffer]:
        return self._list("buffers")

    def images(self) -> list[Image]:
        return self._list("images")

    def kernels(self) -> list[Kernel]:
        return self._list("kernels")

    def programs(self) -> list[Program]:
        return self._list("programs")

    def queues(self) -> list[Queue]:
        return [Queue(self._link, queue["id"]) for queue in self._link.query("info queues")["queues"]]

    def _list(self, name: str) -> list[Any]:
        return [object_of(self._link, row["id"]) for row in self._link.query(f"info {name} 0..")["objects"]]

    def findings(self) -> list[Finding]:
        return [finding_of(finding) for finding in self._link.query("info findings")["findings"]]

    def calls(self, count: int = 10) -> list[Call]:
        return [call_of(call, call["caller"]) for call in self._link.query(f"calls {count}")["calls"]]

    def break_at(self, location: str) -> None:
        """Sets a breakpoint of the debugger's own, at `FILE:LINE` or a function, in the host or a kernel."""
        self._link.break_at(location)

    def break_kernel(self, name: str, item: Item = "first", launch: int | None = None) -> int:
        """Stops on a kernel's first line. Gives the breakpoint's number."""
        return self._break(f"kernel {name}", item, launch, None)

    def break_line(
        self,
        file: str,
        line: int,
        item: Item = "first",
        launch: int | None = None,
        condition: str | None = None,
    ) -> int:
        """Stops on a kernel's line. `condition` is an expression of OpenCL C."""
        place = f'"{file}":{line}' if " " in file else f"{file}:{line}"
        return self._break(place, item, launch, condition)

    def _break(self, place: str, item: Item, launch: int | None, condition: str | None) -> int:
        words = [
            place,
            f"item {_item_text(item)}",
            launch and f"launch {launch}",
            condition and f"if {condition}",
        ]
        return int(self._link.query("break " + " ".join(word for word in words if word))["number"])

    def run(self) -> Stop:
        """Starts the program, and waits until it stops or exits."""
        return stop_of(self._link.resume("run"))

    def resume(self) -> Stop:
        return stop_of(self._link.resume("continue"))

    def next(self) -> Stop:
        return stop_of(self._link.resume("next"))

    def step(self) -> Stop:
        return stop_of(self._link.resume("step"))

    def finish(self) -> Stop:
        return stop_of(self._link.resume("finish"))

    def on_error(self, *globs: str) -> Decorator[Failure]:
        """Decorates a hook for the failing calls that `cl break error GLOB...` would stop on."""
        return self._decorator(
            globs, {"error": {"globs": globs}}, lambda report: filter(None, [failure_of(report)])
        )

    def on_finding(self, *kinds: str) -> Decorator[Finding]:
        """Decorates a hook for the findings that `cl break finding KIND...` would stop on."""

        def chosen(report: Json) -> Iterable[Finding]:
            return (
                it for it in findings_of(report) if (it.kind in kinds if kinds else it.severity == "error")
            )

        return self._decorator(kinds, {"finding": {"kinds": kinds}}, chosen)

    def on_call(self, glob: str = "*", on: Object | str | None = None) -> Decorator[Call]:
        """Decorates a hook that runs before a call, perhaps only one that is given the object `on`."""
        trigger = {"call": {"glob": glob, "on": on.id if isinstance(on, Object) else on}}
        return self._decorator(
            [glob], trigger, lambda it: [call_of(it["event"]["before-call"], it["caller"])]
        )

    def on_launch(self, glob: str = "*", after: bool = False) -> Decorator[Launch]:
        """Decorates a hook that runs before a kernel is enqueued, or with `after`, when it has finished."""
        return self._decorator(
            [glob], {"launch": {"glob": glob, "after": after}}, lambda it: [self._launch(it)]
        )

    def remove_hook(self, hook: Callable[..., Verdict]) -> None:
        for entry in [entry for entry in self._hooks if entry[0] is hook]:
            self._hooks.remove(entry)
            self._link.remove_hook(entry[1])

    def _launch(self, report: Json) -> Launch:
        data = report["event"]["launch"]
        sizes = tuple(data["global_size"]), tuple(data["local_size"]) or None
        kernel, call = Kernel(self._link, data["kernel"]), call_of(data["call"], report["caller"])
        return Launch(kernel, data["name"], data["number"], *sizes, data["finished"], call)

    def _decorator(
        self, patterns: Sequence[str], trigger: Json, events: Callable[[Json], Iterable[T]]
    ) -> Decorator[T]:
        if not all(isinstance(pattern, str) for pattern in patterns):
            raise TypeError(
                "a hook's decorator takes text and needs its parentheses, as in @clgdb.on_error()"
            )

        def decorate(handler: Handler[T]) -> Handler[T]:
            def hook(report: Json) -> Verdict:
                verdicts = [verdict for verdict in map(handler, events(report)) if verdict is not None]
                return any(verdicts) if verdicts else None

            self._hooks.append((handler, self._link.add_hook(trigger, hook)))
            return handler

        return decorate


def _item_text(item: Item) -> str:
    return str(item) if isinstance(item, int | str) else ",".join(map(str, item))
