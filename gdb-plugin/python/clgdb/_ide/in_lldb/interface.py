"""The few commands of gdb's machine interface that the DAP server sends, for LLDB, which has none."""

import json
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import lldb

from ..output import tell, write_line

if TYPE_CHECKING:
    from . import LldbAgent


def _resume(thread: lldb.SBThread, error: lldb.SBError) -> None:
    if (outcome := thread.process.Continue()).Fail():
        error.SetErrorString(outcome.GetCString())


# Other threads must run during a step, or one over a barrier or a blocking call would never end.
_RUNS: dict[str, Callable[[lldb.SBThread, lldb.SBError], object]] = {
    "exec-continue": _resume,
    "exec-next": lambda thread, error: thread.StepOver(lldb.eAllThreads, error),
    "exec-step": lambda thread, error: thread.StepInto(
        None, lldb.LLDB_INVALID_LINE_NUMBER, error, lldb.eAllThreads
    ),
    "exec-finish": lambda thread, error: thread.StepOutOfFrame(thread.GetSelectedFrame(), error),
    "exec-next-instruction": lambda thread, error: thread.StepInstruction(True, error),
    "exec-step-instruction": lambda thread, error: thread.StepInstruction(False, error),
}


class MachineInterface:
    def __init__(self, agent: "LldbAgent") -> None:
        self._agent, self._backend = agent, agent.backend

    def serve(self) -> None:
        with open(os.dup(0), encoding="ascii") as requests:
            # A command that reads its input must not take the server's requests.
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            # LLDB would keep back what scripts print until this one ends.
            sys.stdout = sys.stderr = open(1, "w", buffering=1, encoding="utf-8", closefd=False)  # noqa: SIM115
            for line in requests:
                self._answer(line)

    def _answer(self, line: str) -> None:
        token, _, command = line.strip().partition("-")
        name, _, argument = command.partition(" ")
        before = self._progress()
        with self._agent.serving():
            if name == "clgdb":
                self._agent.serve(argument)
            else:
                self._run(token, name)
        if self._progress() != before:
            tell(moved=True)

    def _progress(self) -> object:
        process = self._agent.process = self._backend.process
        return process.GetUniqueID(), process.GetStopID(), process.GetState()

    def _run(self, token: str, name: str) -> None:
        error = lldb.SBError()
        if self._backend.state() == "live":
            write_line(f"{token}^running")
            _RUNS[name](self._agent.process.GetSelectedThread(), error)
        else:
            error.SetErrorString("The program is not being run.")
        if error.Fail():
            write_line(f"{token}^error,msg={json.dumps(error.GetCString(), ensure_ascii=False)}")
