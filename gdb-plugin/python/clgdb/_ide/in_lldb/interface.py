"""The few commands of gdb's machine interface that the DAP server sends, for LLDB, which has none."""

import json
import os
import queue
import sys
import threading
from collections.abc import Callable

import lldb

from ..._lldb.backend import LldbBackend
from ..agent import Agent, tell, write_line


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
    def __init__(self, agent: Agent, backend: LldbBackend) -> None:
        self._agent, self._backend = agent, backend
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._process = lldb.SBProcess()
        self._served = threading.Event()
        """Set when the request at hand has been served."""
        self._served.set()

    def serve(self) -> None:
        threading.Thread(target=self._read, args=[os.dup(0)], daemon=True).start()
        # A command that reads its input must not take the server's requests.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # LLDB would keep back what scripts print until this one ends.
        sys.stdout = sys.stderr = open(1, "w", buffering=1, encoding="utf-8", closefd=False)  # noqa: SIM115
        while line := self._lines.get():
            token, _, command = line.strip().partition("-")
            name, _, argument = command.partition(" ")
            before = self._progress()
            self._served = threading.Event()
            if name == "clgdb":
                self._agent.serve(argument)
            else:
                self._run(token, name)
            self._served.set()
            if self._progress() != before:
                tell(moved=True)

    def _progress(self) -> object:
        process = self._process = self._backend.process
        return process.GetUniqueID(), process.GetStopID(), process.GetState()

    def _read(self, descriptor: int) -> None:
        """On a thread of its own, since the main one waits while the program runs."""
        with open(descriptor, encoding="ascii") as requests:
            for line in requests:
                if line.strip() == "-exec-interrupt":
                    threading.Thread(target=self._interrupt, args=[self._served], daemon=True).start()
                else:
                    self._lines.put(line)
        self._lines.put("")
        if self._process.IsValid():
            self._process.SendAsyncInterrupt()

    def _interrupt(self, served: threading.Event) -> None:
        """LLDB drops an interrupt that comes just before the program moves, so it is repeated."""
        self._process.SendAsyncInterrupt()
        while not served.wait(1):
            self._process.SendAsyncInterrupt()

    def _run(self, token: str, name: str) -> None:
        error = lldb.SBError()
        if self._backend.state() == "live":
            write_line(f"{token}^running")
            _RUNS[name](self._process.GetSelectedThread(), error)
        else:
            error.SetErrorString("The program is not being run.")
        if error.Fail():
            write_line(f"{token}^error,msg={json.dumps(error.GetCString(), ensure_ascii=False)}")
