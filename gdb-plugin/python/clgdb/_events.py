"""What hooks are given, and what running the program returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ._backend import Json


@dataclass(frozen=True)
class Location:
    """A place in the program. Code without debug information has no file or line."""

    function: str | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else self.function or "an unknown place"


def location_of(frame: Json) -> Location:
    return Location(*((frame or {}).get(name) for name in ("function", "file", "line")))


@dataclass(frozen=True)
class Call:
    """An OpenCL call. Its arguments and result are text, as `cl calls` shows them."""

    function: str
    arguments: dict[str, str]
    result: str | None
    """None before it returns."""
    location: Location

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in self.arguments.items())
        return f"{self.function}({arguments})" + (f" = {self.result}" if self.result else "")


def call_of(call: Json, caller: Json) -> Call:
    arguments = {argument["name"]: argument["value"] for argument in call["arguments"]}
    return Call(call["function"], arguments, call["result"], location_of(caller))


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["error", "warning", "note"]
    message: str
    location: Location
    count: int
    data: dict[str, Any] = field(repr=False)
    """All of it, as a line of a report file has it."""


def finding_of(data: Json) -> Finding:
    place = data.get("location") or next(iter(data["stack"]), None)
    return Finding(data["kind"], data["severity"], data["message"], location_of(place), data["count"], data)


@dataclass(frozen=True)
class Failure:
    """A failing call, or an earlier command whose failure a call has found."""

    name: str
    code: int
    call: str
    """The function that failed."""
    arguments: dict[str, str]
    location: Location
    reason: str | None
    """The rule that was broken, if a check has found it."""


def failure_of(report: Json) -> Failure | None:
    details = report["event"].get("after-call") or {}
    if not (error := details.get("error")):
        return None
    call = call_of(details["call"], report["caller"])
    explained = next((finding_of(it) for it in details["findings"] if "code" in it), None)
    # A finding also knows the line of a Python program, of which the debugger sees only the interpreter.
    place = explained.location if explained and not call.location.file else call.location
    return Failure(
        error["name"],
        error["code"],
        error["function"],
        call.arguments,
        place,
        explained.message if explained else None,
    )


def findings_of(report: Json) -> list[Finding]:
    event = report["event"]
    cause = event.get("kernel", {}).get("cause")
    alone = event.get("finding") or (cause.get("finding") if isinstance(cause, dict) else None)
    return [finding_of(it) for it in ([alone] if alone else event.get("after-call", {}).get("findings", []))]


@dataclass(frozen=True)
class Stop:
    """Why the program is no longer running."""

    reason: Literal["exited", "signal", "error", "finding", "call", "launch", "kernel", "debugger"]
    """`debugger` is one of the debugger's own breakpoints, or the end of a step."""
    location: Location = Location()
    exit_code: int | None = None
    signal: str | None = None
    error: Failure | None = None
    findings: list[Finding] = field(default_factory=list)
    work_item: tuple[int, int, int] | None = None
    """The one in focus, at a stop in a kernel."""


def stop_of(ending: Json) -> Stop:
    if "exit_code" in ending:
        return Stop("exited", exit_code=ending["exit_code"])
    place, report = location_of(ending["frame"]), ending["report"]
    item = tuple(ending["item"]) if "item" in ending else None
    if not report:
        signal = ending.get("signal")
        return Stop("signal" if signal else "debugger", place, signal=signal, work_item=item)
    event, error, findings = report["event"], failure_of(report), findings_of(report)
    if error or findings:
        return Stop("error" if error else "finding", place, error=error, findings=findings, work_item=item)
    return Stop(
        "kernel" if "kernel" in event else "launch" if "launch" in event else "call", place, work_item=item
    )
