"""The agent in LLDB."""

import signal
import threading
from collections.abc import Iterator

import lldb

from ... import _plugin
from ..._backend import Json
from ..._lldb.backend import LldbBackend
from ..._lldb.causes import NO_REASON
from ..._lldb.support import FIRST_INTERNAL_ID, TRAP_NAME, check, quoted
from ..._native import Error
from ..agent import Agent, Start
from ..breakpoints import Breakpoint
from ..variables import RETURNED, Variable, mark_hidden
from .breakpoints import LineOrFunction, Watch
from .interface import MachineInterface
from .variables import LldbVariable, evaluate


class LldbAgent(Agent):
    backend: LldbBackend
    process = lldb.SBProcess()
    """As it was before the request at hand. Asking LLDB for it would wait until that has been served."""

    def interrupt(self, served: threading.Event) -> None:
        """LLDB drops an interrupt that comes just before the program moves, so it is repeated."""
        while not served.is_set():
            self.process.SendAsyncInterrupt()
            served.wait(1)

    def load(self, program: str | None, source_map: dict[str, str]) -> None:
        for built_in, found_in in source_map.items():
            self.backend.execute(f"settings append target.source-map {quoted(built_in)} {quoted(found_in)}")
        error = lldb.SBError()
        target = self.backend.debugger.CreateTarget(program or "", None, None, True, error)
        check(error)
        self.backend.debugger.SetSelectedTarget(target)

    def start(self, start: Start) -> int:
        target = self.backend.target
        launch, variables = target.GetLaunchInfo(), target.GetEnvironment()
        for name, text in start.exact_variables.items():
            _ = variables.Unset(name) if text is None else variables.Set(name, text, True)
        launch.SetEnvironment(variables, False)
        launch.SetArguments(start.arguments, False)
        for number, file in enumerate(start.streams):
            launch.AddOpenFileAction(number, file, number == 0, number != 0)
        flags = lldb.eLaunchFlagStopAtEntry | lldb.eLaunchFlagLaunchInSeparateProcessGroup
        launch.SetLaunchFlags(launch.GetLaunchFlags() | flags)
        error = lldb.SBError()
        process = target.Launch(launch, error)
        check(error)
        return int(process.GetProcessID())

    def attach(self, pid: int | None, core: str | None, server: str | None) -> None:
        target, error = self.backend.target, lldb.SBError()
        if core:
            target.LoadCore(core, error)
        elif server:
            self.backend.execute(f"gdb-remote {server}")
        else:
            target.Attach(lldb.SBAttachInfo(pid), error)
        check(error)
        if not core:
            self.plugin.inspector.send_directives()

    def break_in_main(self) -> bool:
        target = self.backend.target
        if found := any(it.function.IsValid() for it in target.FindFunctions("main")):
            target.BreakpointCreateByName("main", target.executable.basename).SetOneShot(True)
        return found

    def end(self, kill: bool) -> None:
        if self.backend.state() == "live":
            if not kill:
                self.plugin.inspector.withdraw_directives()
            check(self.backend.process.Kill() if kill else self.backend.process.Detach())

    def pass_termination(self) -> None:
        self.backend.execute("process handle --stop false --notify false --pass true SIGTERM")

    def threads(self, known: list[int]) -> list[Json]:
        skipped = set(known)
        others = (it for it in self.backend.process if it.GetThreadID() not in skipped)
        return [{"id": thread.GetThreadID(), "name": thread.GetName()} for thread in others]

    def select(self, thread: int, level: int) -> None:
        process = self.backend.process
        if not process.SetSelectedThreadByID(thread):
            raise Error(f"there is no thread {thread}")
        if not process.GetSelectedThread().SetSelectedFrame(level).IsValid():
            raise Error(f"thread {thread} has no frame {level}")

    def describe_stop(self) -> dict[str, Json]:
        process = self.backend.process
        stops = process.GetUniqueID() << 32 | process.GetStopID() << 1
        if self.backend.state() == "no-process":
            has_exited = process.GetState() == lldb.eStateExited
            return {"stops": stops | 1, "exit_code": process.GetExitStatus() if has_exited else None}
        thread = process.GetSelectedThread()
        if thread.GetStopReason() in NO_REASON:
            thread = next((it for it in process if it.GetStopReason() not in NO_REASON), thread)
        reason = thread.GetStopReason()
        data = [thread.GetStopReasonDataAtIndex(at) for at in range(thread.GetStopReasonDataCount())]
        kind = {lldb.eStopReasonBreakpoint: LineOrFunction, lldb.eStopReasonWatchpoint: Watch}.get(reason)
        hit = [it for it in data[::2] if it < FIRST_INTERNAL_ID] if kind else []
        # Only an interrupt that meets one of LLDB's own breakpoints, or its step off one, stops there.
        is_at_internal = bool(kind and data and not hit) or reason == lldb.eStopReasonTrace
        number = data[0] if reason == lldb.eStopReasonSignal and data else 0
        return {
            "stops": stops,
            "frame": {"thread": thread.GetThreadID(), "level": thread.GetSelectedFrame().GetFrameID()},
            "hit": [
                key
                for key, it in self.breakpoints.items()
                if kind and isinstance(it, kind) and it.number in hit
            ],
            "at_breakpoint": any(
                not process.target.FindBreakpointByID(it).MatchesName(TRAP_NAME) for it in hit
            ),
            "signal": process.GetUnixSignals().GetSignalAsCString(number) if number else None,
            "interrupted": is_at_internal or number in (signal.SIGSTOP, signal.SIGINT),
        }

    def walk_frames(self, start: int) -> Iterator[Json]:
        thread = self.backend.process.GetSelectedThread()
        while (frame := thread.GetFrameAtIndex(start)).IsValid():
            start += 1
            place, name = (
                frame.GetLineEntry(),
                frame.GetDisplayFunctionName() or frame.GetFunctionName() or "",
            )
            yield {
                "function": None if name.startswith("___lldb_unnamed") else name,
                "file": place.GetFileSpec().fullpath if place.IsValid() else None,
                "line": place.GetLine() if place.IsValid() else 0,
                "address": frame.GetPC(),
                "module": frame.GetModule().GetFileSpec().basename,
            }

    def variables_in(self, scope: str) -> list[Variable]:
        frame = self.backend.frame
        if scope == "registers":
            return [
                LldbVariable(it.name, f"${it.name}", it) for it in frame.GetRegisters().GetValueAtIndex(0)
            ]
        # LLDB lists a function's static variables, such as a kernel's local arrays, with those of the file.
        own = {it.GetLoadAddress() for it in _statics_of_function(frame)}
        if scope == "globals":
            values = [
                it for it in frame.GetVariables(False, False, True, True) if it.GetLoadAddress() not in own
            ]
        else:
            values = [*frame.GetVariables(True, True, False, True), *_statics_of_function(frame)]
        named = (it for it in values if it.name and not it.name.startswith("__"))
        found = mark_hidden([LldbVariable(it.name, it.name, it) for it in named])
        returned = frame.thread.GetStopReturnValue()
        if scope == "locals" and frame.GetFrameID() == 0 and returned.IsValid():
            found.insert(0, LldbVariable(RETURNED, None, returned))
        return found

    def evaluated(self, expression: str, may_call: bool) -> Variable:
        return LldbVariable(expression, expression, evaluate(self.backend, expression, may_call))

    def execute(self, command: str) -> str:
        return self.backend.execute(command)

    def is_command(self, word: str) -> bool:
        interpreter = self.backend.debugger.GetCommandInterpreter()
        # LLDB 15 cannot be asked about a script's commands, and clgdb's `bt` is one.
        return bool(word == "bt" or interpreter.CommandExists(word) or interpreter.AliasExists(word))

    def complete(self, command: str) -> list[str]:
        matches = lldb.SBStringList()
        interpreter = self.backend.debugger.GetCommandInterpreter()
        interpreter.HandleCompletion(command, len(command.encode()), 0, -1, matches)
        # The first is what they have in common.
        return [matches.GetStringAtIndex(at) for at in range(1, matches.GetSize())]

    def make_breakpoint(self, spec: Json) -> Breakpoint:
        return Watch(spec, self.backend) if "address" in spec else LineOrFunction(spec, self.backend)


def _statics_of_function(frame: lldb.SBFrame) -> Iterator[lldb.SBValue]:
    block = frame.GetBlock()
    while block.IsValid():
        yield from block.GetVariables(frame, False, False, True, lldb.eNoDynamicValues)
        block = lldb.SBBlock() if block.IsInlined() else block.GetParent()


def serve() -> None:
    """Answers the DAP server until it closes LLDB's standard input."""
    assert _plugin.current
    agent = LldbAgent(_plugin.current)
    agent.backend.debugger.SetAsync(False)
    for setting in ("auto-confirm true", "target.process.stop-on-exec false"):
        agent.backend.execute(f"settings set {setting}")
    MachineInterface(agent).serve()
