"""The back end over LLDB's Python interface."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import lldb

from .._backend import Backend, Json, State
from .._native import Error
from . import calls, values
from .support import check, last_line, quoted


class LldbBackend(Backend):
    name = "lldb"

    def __init__(self, debugger: lldb.SBDebugger) -> None:
        super().__init__()
        self.debugger = lldb.SBDebugger.FindDebuggerWithID(debugger.GetID())
        self._frame: lldb.SBFrame | None = None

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

    def symbol(self, name: str) -> int | None:
        target = self.target
        addresses = (found.symbol.addr.GetLoadAddress(target) for found in target.FindSymbols(name))
        return next((int(address) for address in addresses if address != lldb.LLDB_INVALID_ADDRESS), None)

    def evaluate(self, expression: str) -> Json:
        frame = self.frame
        # A plain path needs no compiler, which makes it quick, and lets it work in a core file.
        value = frame.GetValueForVariablePath(expression)
        if not value.IsValid() or value.GetError().Fail():
            options = lldb.SBExpressionOptions()
            options.SetSuppressPersistentResult(True)
            options.SetAutoApplyFixIts(False)
            value = (frame if frame.IsValid() else self.target).EvaluateExpression(expression, options)
        check(value.GetError())
        return values.describe(value)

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
            return calls.call(self.frame, function, timeout_ms)
        finally:
            self.is_calling = False

    def execute(self, command: str) -> str:
        result = lldb.SBCommandReturnObject()
        interpreter = self.debugger.GetCommandInterpreter()
        if self._frame:
            interpreter.HandleCommand(command, lldb.SBExecutionContext(self._frame), result)
        else:
            interpreter.HandleCommand(command, result)
        if not result.Succeeded():
            raise Error(last_line(result.GetError() or f"'{command}' failed"))
        return str(result.GetOutput() or "")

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
        values.set_convenience(self.frame, name, value)


def _bare(function: str | None) -> str | None:
    """A C++ function's name without its parameters."""
    return (function and function.rpartition("(")[0]) or function
