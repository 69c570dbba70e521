"""Kernels in LLDB: its own breakpoints and its stops, as the process must hear of them."""

import json
from collections.abc import Iterator
from contextlib import suppress

import lldb

from .. import _kernels
from .._native import Error
from .._plugin import Plugin, Report
from . import backtraces, until, vectors, visits
from .backend import LldbBackend
from .brief import Brief
from .edits import ComparedEdits
from .expressions import Expressions, condition_of
from .forks import LldbForks
from .moments import Moment
from .support import FIRST_INTERNAL_ID, TRAP_NAME, holds_kernels, published

_RUN_MODE = "target.process.run-all-threads"


class Kernels:
    def __init__(self, plugin: Plugin, backend: LldbBackend) -> None:
        self._plugin, self._inspector, self._backend = plugin, plugin.inspector, backend
        backend.services.update(
            selected_thread=lambda: backend.frame.GetThread().GetThreadID(),
            program_counter=lambda: backend.frame.GetThread().GetFrameAtIndex(0).GetPC(),
            travel=self._travel,
            visit=self._visit,
            # LLDB notices that a file has changed.
            forget_sources=lambda: None,
            unbound_breakpoints=self._unbound_breakpoints,
        )
        self._edits = ComparedEdits(plugin, backend)
        self._forks = LldbForks(backend)
        self._expressions = Expressions(backend)
        self._brief = Brief(backend)
        _kernels.install(plugin)
        self._users_run_mode: str | None = None
        backend.moments.connect(self._before)
        plugin.event_handlers["attached"] = self._on_start
        plugin.event_handlers["launching"] = self._on_launching
        plugin.event_handlers["group-ended"] = self._on_group_ended
        backtraces.install(plugin, backend)
        until.install(backend)
        vectors.install(backend)
        backend.execute(f"target stop-hook add -P {published(self._stop_hook())}")

    def _stop_hook(self) -> type:
        on_stop = self._on_stop

        class StopHook:
            def __init__(self, target: object, arguments: object, _: object) -> None:
                pass

            def handle_stop(self, context: lldb.SBExecutionContext, _: object) -> bool:
                return on_stop(context.GetThread())

        return StopHook

    def _before(self, moment: Moment) -> None:
        """LLDB steps one thread alone, but a work-item that waits gets its turn only from the others."""
        with suppress(Error):
            self._inspector.mark_native_breakpoints_stale()
        for breakpoint in self._backend.target.breakpoint_iter():
            self._expressions.take_condition(breakpoint)
        is_in_kernel = moment == "step" and bool(self._backend.work_items())
        if is_in_kernel and not self._users_run_mode:
            self._users_run_mode = self._backend.setting(_RUN_MODE)
            self._backend.change_setting(_RUN_MODE, "true")
        elif self._users_run_mode and not is_in_kernel:
            self._backend.change_setting(_RUN_MODE, self._users_run_mode)
            self._users_run_mode = None

    def _on_start(self, _: Report) -> bool:
        # LLDB would tell of each run of the kernels' compiler.
        signals = self._backend.process.GetUnixSignals()
        signals.SetShouldNotify(signals.GetSignalNumberFromName("SIGCHLD"), False)
        self._forks.watch()
        return self._on_launching(None)

    def _on_launching(self, _: Report | None) -> bool:
        """LLDB tells of no new breakpoint in time, so they are looked at in the first launch after a stop."""
        described = []
        for breakpoint, location in self._plain_breakpoints():
            self._keep_off_host_code(breakpoint, location)
            self._expressions.take_condition(breakpoint)
            condition = condition_of(breakpoint)
            described.append({"number": breakpoint.id, "location": location, "condition": condition})
        with suppress(Error):
            self._inspector.set_native_breakpoints(json.dumps(described), True)
        return False

    def _on_group_ended(self, report: Report) -> bool:
        for watchpoint in self._backend.target.watchpoint_iter():
            if watchpoint.IsEnabled() and _kernels.has_ended(report, watchpoint.GetWatchAddress()):
                watchpoint.SetEnabled(False)
                _kernels.say_watch_ended(self._plugin, watchpoint.GetID())
        return False

    def _plain_breakpoints(self) -> Iterator[tuple[lldb.SBBreakpoint, str]]:
        """Each with its location in gdb's notation."""
        for breakpoint in self._backend.target.breakpoint_iter():
            if breakpoint.IsEnabled() and not breakpoint.MatchesName(TRAP_NAME):
                text = lldb.SBStream()
                breakpoint.SerializeToStructuredData().GetAsJSON(text)
                whole = json.loads(text.GetData() or "null") or {}
                options = whole.get("Breakpoint", {}).get("BKPTResolver", {}).get("Options", {})
                if "LineNumber" in options:
                    yield breakpoint, f"{options['FileName']}:{options['LineNumber']}"
                yield from ((breakpoint, name) for name in options.get("SymbolNames", ()))

    def _unbound_breakpoints(self) -> list[tuple[int, str]]:
        unhit = ((it, location) for it, location in self._plain_breakpoints() if not it.GetHitCount())
        return [(it.id, location) for it, location in unhit if not any(place.IsEnabled() for place in it)]

    def _keep_off_host_code(self, breakpoint: lldb.SBBreakpoint, location: str) -> None:
        """LLDB moves a breakpoint on a line inside a string to the host's next statement."""
        for place in breakpoint.locations:
            address = place.GetAddress()
            entry = address.GetLineEntry()
            if place.IsEnabled() and entry.IsValid() and not holds_kernels(address.GetModule()):
                line = self._inspector.line_in_kernel_string(location, entry.GetFileSpec().fullpath)
                place.SetEnabled(line in (None, entry.GetLine()))

    def _on_stop(self, thread: lldb.SBThread) -> bool:
        """Tells whether to stay stopped."""
        if self._backend.is_calling:
            return True
        if not self._backend.causes.consider(thread):
            return False
        self._backend.causes.last = thread.id
        self._backend.after_stop()
        self._forks.restore()
        self._brief.on_stop(thread.GetFrameAtIndex(0))
        with self._backend.at(thread.GetFrameAtIndex(0)), suppress(Error):
            for breakpoint, location in self._plain_breakpoints():
                self._keep_off_host_code(breakpoint, location)
            if _is_at_disabled_breakpoints(thread):
                return False
            self._inspector.mark_native_breakpoints_stale()
            if _kernels.on_stop(self._plugin, _reason(thread)):
                return False
            self._edits.copy_memory(is_likely=False)
        return True

    def _travel(self, quietly: bool) -> None:
        """Lets the process run to where clgdb has sent it. On the way it rewrites what the user watches."""
        backend, debugger = self._backend, self._backend.debugger
        # Going back may be to a breakpoint that was set in this launch.
        self._on_launching(None)
        watchpoints = [it for it in backend.target.watchpoint_iter() if it.IsEnabled()]
        was_async = debugger.GetAsync()
        debugger.SetAsync(False)
        try:
            for watchpoint in watchpoints:
                watchpoint.SetEnabled(False)
            backend.process.Continue()
        finally:
            debugger.SetAsync(was_async)
            for watchpoint in watchpoints:
                watchpoint.SetEnabled(True)
        if not quietly:
            backend.say(backend.execute("frame select 0").rstrip())

    def _visit(self, function: int, quietly: bool) -> None:
        visits.begin(self._backend, function)
        self._travel(quietly)


def _is_at_disabled_breakpoints(thread: lldb.SBThread) -> bool:
    if thread.GetStopReason() != lldb.eStopReasonBreakpoint:
        return False
    data = [thread.GetStopReasonDataAtIndex(index) for index in range(thread.GetStopReasonDataCount())]
    target = thread.GetProcess().GetTarget()
    places = [
        target.FindBreakpointByID(id).FindLocationByID(place)
        for id, place in zip(data[::2], data[1::2], strict=True)
        if id < FIRST_INTERNAL_ID
    ]
    is_off = (
        it.IsValid() and not it.IsEnabled() and not it.GetBreakpoint().MatchesName(TRAP_NAME) for it in places
    )
    return bool(places) and all(is_off)


def _reason(thread: lldb.SBThread) -> _kernels.Reason:
    if thread.GetStopReason() == lldb.eStopReasonWatchpoint:
        return "watchpoint"
    if thread.GetStopReason() != lldb.eStopReasonSignal:
        return "other"
    name = thread.GetProcess().GetUnixSignals().GetSignalAsCString(thread.GetStopReasonDataAtIndex(0))
    return "interrupt" if name in ("SIGINT", "SIGSTOP") else "other"
