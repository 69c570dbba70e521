"""The back end over LLDB's Python interface."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import lldb

from .._backend import Backend, Json, Resumption, State
from .._native import Error
from . import builtins, calls, values
from .causes import NO_REASON, Causes
from .moments import Moments
from .support import check, last_line, quoted


class LldbBackend(Backend):
    name = "lldb"

    def __init__(self, debugger: lldb.SBDebugger) -> None:
        super().__init__()
        self.debugger = lldb.SBDebugger.FindDebuggerWithID(debugger.GetID())
        self.moments = Moments(self.debugger)
        self.causes = Causes()
        self.memory_changed: Callable[[int, int], None] = lambda address, size: None
        self.after_stop: Callable[[], None] = lambda: None
        self._replies: list[list[str]] = []
        """For each `execute` that is under way, what substitutes have replied."""
        self._frame: lldb.SBFrame | None = None
        self._conveniences: dict[str, tuple[int, int | str | None]] = {}
        """The process for which each was last set, and its value. Setting one takes many writes."""

    @contextmanager
    def at(self, frame: lldb.SBFrame) -> Iterator[None]:
        """For a breakpoint's callback, in which the thread that hit it is not yet the selected one."""
        before, self._frame = self._frame, frame
        try:
            yield
        finally:
            self._frame = before

    @property
    def target(self) -> lldb.SBTarget:
        return self._frame.thread.process.target if self._frame else self.debugger.GetSelectedTarget()

    @property
    def process(self) -> lldb.SBProcess:
        return self.target.GetProcess()

    @property
    def frame(self) -> lldb.SBFrame:
        return self._frame or self.process.GetSelectedThread().GetSelectedFrame()

    def state(self) -> State:
        process = self.process
        if not process.IsValid() or process.GetState() in (lldb.eStateExited, lldb.eStateDetached):
            return "no-process"
        return "core" if "core" in (process.GetPluginName() or "") else "live"

    def read(self, address: int, size: int) -> bytes:
        error = lldb.SBError()
        data = self.process.ReadMemory(address, size, error)
        if error.Fail():
            raise Error(f"cannot read the program's memory at {address:#x}")
        return bytes(data)

    def pid(self) -> int:
        return int(self.process.GetProcessID())

    def write(self, address: int, data: bytes) -> None:
        error = lldb.SBError()
        self.process.WriteMemory(address, data, error)
        check(error)
        self.memory_changed(address, len(data))

    def symbol(self, name: str) -> int | None:
        target = self.target
        addresses = (found.symbol.addr.GetLoadAddress(target) for found in target.FindSymbols(name))
        return next((int(address) for address in addresses if address != lldb.LLDB_INVALID_ADDRESS), None)

    def evaluate(self, expression: str) -> Json:
        return values.describe(self._value(expression))

    def value_of(self, expression: str) -> object:
        return values.to_python(self._value(expression))

    def _value(self, expression: str) -> lldb.SBValue:
        frame = self.frame
        # A plain path needs no compiler, which makes it quick, and lets it work in a core file.
        value = frame.GetValueForVariablePath(re.sub(r"^\(([\w.]+)\)$", r"\1", expression))
        if not value.IsValid() or value.GetError().Fail():
            options = lldb.SBExpressionOptions()
            options.SetSuppressPersistentResult(True)
            options.SetAutoApplyFixIts(False)
            value = (frame if frame.IsValid() else self.target).EvaluateExpression(
                builtins.resolved(frame, expression), options
            )
        check(value.GetError())
        return value

    def find_type(self, name: str) -> Json:
        found = self.target.FindFirstType(name.removeprefix("struct "))
        return values.convert(found) if found.IsValid() else None

    def frames_at(self, return_address: int) -> list[Json]:
        address = self.target.ResolveLoadAddress(return_address - 1)
        entry, frames = address.GetLineEntry(), []
        if not entry.IsValid() or not address.GetFunction().IsValid():
            return [
                {"function": _bare(address.GetSymbol().GetName()), "module": address.module.file.basename}
            ]
        file, line = entry.GetFileSpec(), entry.GetLine()
        block = address.GetBlock().GetContainingInlinedBlock()
        while block.IsValid():
            frames.append({"function": _bare(block.GetInlinedName()), "file": file.fullpath, "line": line})
            file, line = block.GetInlinedCallSiteFile(), block.GetInlinedCallSiteLine()
            block = block.GetParent().GetContainingInlinedBlock()
        return [
            *frames,
            {"function": _bare(address.GetFunction().GetName()), "file": file.fullpath, "line": line},
        ]

    def call(self, function: int, timeout_ms: int) -> int:
        self.is_calling = True
        try:
            return calls.call(self.frame, function, timeout_ms, self.work_items())
        finally:
            self.is_calling = False

    def execute(self, command: str) -> str:
        result = lldb.SBCommandReturnObject()
        interpreter = self.debugger.GetCommandInterpreter()
        self._replies.append([])
        try:
            # Inside `script`, LLDB would keep the context in which that command began.
            if self.frame.IsValid():
                interpreter.HandleCommand(command, lldb.SBExecutionContext(self.frame), result)
            else:
                interpreter.HandleCommand(command, result)
        finally:
            replies = self._replies.pop()
        # A command whose work a substitute has done has no outcome.
        if not result.Succeeded() and result.GetStatus() != lldb.eReturnStatusStarted:
            raise Error(last_line(result.GetError() or f"'{command}' failed"))
        return "".join([*replies, result.GetOutput() or ""])

    def reply(self, text: str) -> None:
        """The output of a command's substitute, which LLDB gives no result to write to."""
        if self._replies:
            self._replies[-1].append(text)
        else:
            self.say(text.rstrip("\n"))

    def setting(self, name: str) -> str:
        found = self.debugger.GetInternalVariableValue(name, self.debugger.GetInstanceName())
        return str(found.GetStringAtIndex(0))

    def change_setting(self, name: str, value: str) -> None:
        self.execute(f"settings set {name} {value}")

    def resume(self, how: Resumption) -> Json:
        was_async = self.debugger.GetAsync()
        self.debugger.SetAsync(False)
        try:
            self.say(self.execute(how).rstrip())
        finally:
            self.debugger.SetAsync(was_async)
        if self.state() == "no-process":
            return {"exit_code": self.process.GetExitStatus()}
        # After a step LLDB selects the thread that made it, even if another has stopped the program.
        if self.process.GetSelectedThread().GetStopReason() in NO_REASON:
            self.process.SetSelectedThreadByID(self.causes.last)
        thread = self.process.GetSelectedThread()
        if thread.GetStopReason() != lldb.eStopReasonSignal:
            return {}
        return {
            "signal": self.process.GetUnixSignals().GetSignalAsCString(thread.GetStopReasonDataAtIndex(0))
        }

    def selected_frame(self) -> Json:
        frame = self.frame
        if not frame.IsValid():
            raise Error("the program is not running")
        place = frame.line_entry
        line = place.line if place.IsValid() else None
        return {"function": _bare(frame.name), "file": place.file.fullpath, "line": line}

    def break_at(self, location: str) -> None:
        file, colon, line = location.rpartition(":")
        if colon and line.isdigit():
            self.target.BreakpointCreateByLocation(file, int(line))
        else:
            self.target.BreakpointCreateByName(location)

    def say(self, text: str) -> None:
        output = self.debugger.GetOutputFile()
        output.Write(f"{text}\n".encode())
        output.Flush()

    def wants_colour(self) -> bool:
        return bool(self.debugger.GetUseColor()) and os.isatty(1) and "NO_COLOR" not in os.environ

    def environment(self) -> dict[str, str]:
        lines = self.execute("settings show target.env-vars").splitlines()[1:]
        chosen = (line.strip().partition("=") for line in lines)
        inherited = {name: value for name, value in os.environ.items() if value.isprintable()}
        return inherited | {name: value for name, _, value in chosen}

    def set_variable(self, name: str, value: str) -> None:
        self.execute(f"settings append target.env-vars {quoted(f'{name}={value}')}")

    def set_convenience(self, name: str, value: int | str | None) -> None:
        if self._conveniences.get(name) != (self.process.GetUniqueID(), value):
            self._conveniences[name] = self.process.GetUniqueID(), value
            values.set_convenience(self.frame, name, value)

    def variable_names(self) -> list[str]:
        return [it.name for it in self.frame.GetVariables(True, True, False, True) if it.name]


def _bare(function: str | None) -> str | None:
    """A C++ function's name without its parameters."""
    return (function and function.rpartition("(")[0]) or function
