"""Hears the library's calls of the debugger, and turns them into stops."""

import lldb

from .._native import STOP_SYMBOL, Error
from .._plugin import WITNESS_FUNCTIONS, Plugin, Report
from .._x86_64 import FIRST_ARGUMENT
from .backend import LldbBackend
from .caller import Caller
from .moments import Moment
from .support import TRAP_NAME, make_trap

__all__ = ["Stops", "make_trap"]


class Stops:
    def __init__(self, plugin: Plugin, backend: LldbBackend) -> None:
        self._plugin, self._backend = plugin, backend
        self._caller = Caller(plugin, backend)
        self._landings: dict[tuple[int, int | None], lldb.SBBreakpoint] = {}
        self._landing: tuple[lldb.SBBreakpoint, Report] | None = None
        self._held: list[lldb.SBThread] = []
        self._is_continuing = False
        backend.moments.connect(self._before)
        # Until there is a target, breakpoints go to the dummy one, from which later ones copy them.
        target = backend.target if backend.target.IsValid() else backend.debugger.GetDummyTarget()
        name = lldb.SBBreakpointName(target, TRAP_NAME)
        for forbid in (name.SetAllowList, name.SetAllowDelete, name.SetAllowDisable):
            forbid(False)
        make_trap(backend, target.BreakpointCreateByName(STOP_SYMBOL), self._on_hook)
        files = lldb.SBFileSpecList()
        witness = target.BreakpointCreateByNames(
            list(WITNESS_FUNCTIONS), lldb.eFunctionNameTypeFull, files, files
        )
        make_trap(backend, witness, self._on_witness)
        self._witness = witness.GetID()

    def _before(self, moment: Moment) -> None:
        self._is_continuing = moment == "resume"

    def land(self, report: Report) -> bool:
        """An event handler: lets the thread run to the report's return address, and stop there."""
        key = self._backend.process.GetUniqueID(), report.return_address
        # Each new breakpoint would take one of the user's numbers.
        if key not in self._landings:
            self._landings[key] = self._backend.target.BreakpointCreateByAddress(report.return_address)
            make_trap(self._backend, self._landings[key], self._on_landing)
        self._landing = self._landings[key], report
        self._landings[key].SetThreadID(self._backend.frame.thread.id)
        self._landings[key].SetEnabled(True)
        self._hold_waiting_work_items()
        return False

    def _hold_waiting_work_items(self) -> None:
        """They sleep anyway, and at a stop LLDB spends its time on the threads that have run."""
        waiting = {thread for thread, runs in self._backend.work_items().items() if not runs}
        self._held = [it for it in self._backend.process if it.id in waiting and not it.IsSuspended()]
        for thread in self._held:
            thread.Suspend()

    def _on_landing(self, _: lldb.SBFrame) -> bool:
        assert self._landing
        trap, report = self._landing
        trap.SetEnabled(False)
        while self._held:
            self._held.pop().Resume()
        stops = not self._plugin.has_hooks(report) or self._plugin.decide(report)
        if stops:
            self._plugin.announce(report)
        return stops

    def _on_witness(self, _: lldb.SBFrame) -> bool:
        self._backend.target.FindBreakpointByID(self._witness).SetEnabled(False)
        self._plugin.on_witness()
        return False

    def _on_hook(self, frame: lldb.SBFrame) -> bool:
        try:
            report = self._plugin.report(frame.FindRegister(FIRST_ARGUMENT).GetValueAsUnsigned())
            if handler := self._plugin.event_handlers.get(report.event_name):
                return handler(report)
            # To the library, the breakpoint that ends a watchpoint's scope looks like that of a `finish`.
            if report.event_name == "launch-ended" and self._is_continuing:
                return False
            if not self._plugin.decide(report):
                return False
            self._plugin.announce(report)
            self._caller.show(frame.thread, report)
        except Error as error:
            self._backend.say(f"clgdb: {error}")
        return True
