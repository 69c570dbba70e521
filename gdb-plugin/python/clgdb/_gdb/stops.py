"""Hears the library's calls of the debugger, and turns them into stops."""

import re
from contextlib import suppress

import gdb

from .._native import ROOT_SYMBOL, STOP_SYMBOL, Error
from .._plugin import WITNESS_FUNCTIONS, Plugin, Report
from .._x86_64 import FIRST_ARGUMENT, SECOND_ARGUMENT
from .backend import GdbBackend
from .caller import Caller
from .support import Trap, execute, frames, has_machine_interface, path_text

__all__ = ["Stops", "Trap"]


class _Callback(gdb.Function):
    """`$_clgdb_after_hooks()`, which breakpoint commands can call."""

    def __init__(self, stops: "Stops") -> None:
        super().__init__("_clgdb_after_hooks")
        self._stops = stops

    def invoke(self, *_: gdb.Value) -> int:
        return self._stops.run_hooks()


class _Release(gdb.Command):
    """Make the program ready to go on without gdb. `detach` does this by itself."""

    def __init__(self, stops: "Stops") -> None:
        super().__init__("maintenance clgdb-release", gdb.COMMAND_MAINTENANCE)
        self._stops = stops

    def invoke(self, argument: str, from_tty: bool) -> None:
        self._stops.release()


_STAY, _CONTINUE, _NEXT = range(3)
_AFTER_HOOKS = f"""\
set $_clgdb_then = $_clgdb_after_hooks()
if $_clgdb_then == {_CONTINUE}
continue
end
if $_clgdb_then == {_NEXT}
next
end
"""
"""A hook may call into the process, which gdb allows only at a real stop. These commands then go on."""


class Stops:
    def __init__(self, plugin: Plugin, backend: GdbBackend) -> None:
        self._plugin, self._backend = plugin, backend
        self._caller = Caller(plugin)
        self._to_show: Report | None = None
        self._to_decide: Report | None = None
        self._step_target: int | None = None
        self._landings: list[Trap] = []
        self._needs_directives = False
        self._hook = Trap(f"-qualified {STOP_SYMBOL}", self._on_hook)
        # A silent stop spares people the hook's number, but has no frame in what an IDE reads.
        self._hook.silent = not has_machine_interface()
        self._witnesses = [Trap(f"-qualified {name}", self._on_witness) for name in WITNESS_FUNCTIONS]
        _Callback(self)
        _Release(self)
        execute("define hook-detach\nmaintenance clgdb-release\nend")
        gdb.events.stop.connect(self._on_stop)
        gdb.events.clear_objfiles.connect(lambda _: self._watch_for_opencl(True))
        gdb.events.new_objfile.connect(self._on_new_binary)
        gdb.events.exited.connect(lambda _: self._watch_for_opencl(True))
        gdb.events.gdb_exiting.connect(lambda _: self.release())

    def land(self, report: Report) -> bool:
        """An event handler: lets the thread run to the report's return address, and stop there."""
        thread = gdb.selected_thread()

        def arrive() -> bool:
            if gdb.selected_thread() != thread:
                return False
            landing.enabled = False
            return self._stop_for(report, landing)

        landing = Trap(f"*{report.return_address or 0:#x}", arrive)
        landing.silent = self._hook.silent
        self._landings.append(landing)
        return False

    def _stop_for(self, report: Report, trap: Trap) -> bool:
        has_hooks = self._plugin.has_hooks(report)
        if bool(trap.commands) != has_hooks:
            trap.commands = _AFTER_HOOKS if has_hooks else ""
        if has_hooks:
            self._to_decide, self._step_target = report, _step_target()
        else:
            self._to_show = report
            self._plugin.announce(report)
        return True

    def release(self) -> None:
        with suppress(Error, gdb.error):
            self._caller.put_back()
            self._plugin.inspector.withdraw_directives()

    def _on_new_binary(self, event: gdb.NewObjFileEvent) -> None:
        self._needs_directives |= "libclgdb_intercept" in path_text(lambda: event.new_objfile.filename)

    def _watch_for_opencl(self, enabled: bool) -> None:
        for witness in self._witnesses:
            witness.enabled = enabled

    def _on_witness(self) -> bool:
        self._watch_for_opencl(False)
        self._plugin.on_witness()
        return False

    def _on_hook(self) -> bool:
        try:
            blob, root = (
                int(gdb.newest_frame().read_register(it)) for it in (FIRST_ARGUMENT, SECOND_ARGUMENT)
            )
            self._backend.note_symbol(ROOT_SYMBOL, root)
            report = self._plugin.report(blob)
            if handler := self._plugin.event_handlers.get(report.event_name):
                if self._hook.commands:
                    self._hook.commands = ""
                return handler(report)
            if not (report.is_wanted or self._plugin.has_hooks(report)):
                return False
            if report.event_name == "launch-ended" and _is_only_watching():
                return False
            self._stop_for(report, self._hook)
            self._caller.move_to(report.return_address)
        except Error as error:
            self._plugin.backend.say(f"clgdb: {error}")
        return True

    def _on_stop(self, event: gdb.StopEvent) -> None:
        self._caller.tidy()
        hit = event.breakpoints if isinstance(event, gdb.BreakpointEvent) else []
        is_shown = any(breakpoint.visible and not breakpoint.silent for breakpoint in hit)
        for landing in [it for it in self._landings if not it.enabled and it not in hit]:
            self._landings.remove(landing)
            landing.delete()
        if self._needs_directives:
            # After `attach`, the library's first call of the debugger is long past.
            self._needs_directives = False
            with suppress(Error):
                self._plugin.inspector.send_directives()
        report, self._to_show = self._to_show, None
        if report and not is_shown:
            _select_caller(report)
            self._show_place()

    def _show_place(self) -> None:
        if self._hook.silent or gdb.selected_frame().level() > 0:
            # The address, being in the midst of an instruction, would only puzzle.
            place = execute("with print frame-info location -- frame")
            has_line = gdb.selected_frame().find_sal().symtab
            gdb.write(re.sub(r"^#\d+ +(0x\w+ in )?", "", place) if has_line else place)
            if has_line:
                gdb.execute("with print frame-info source-line -- with print address off -- frame")
        if self._hook.silent:
            gdb.execute("display")

    def run_hooks(self) -> int:
        report, self._to_decide = self._to_decide, None
        if not report:
            return _STAY
        _select_caller(report)
        if self._plugin.decide(report):
            self._plugin.announce(report)
            self._show_place()
            return _STAY
        # The stop has ended the user's `next` or `finish`, if there was one.
        if self._step_target is not None and self._step_target == report.return_address:
            return _NEXT
        if self._step_target is not None:
            execute(f"tbreak *{self._step_target:#x}")
        return _CONTINUE


def _select_caller(report: Report) -> None:
    """The innermost frame is the user's already, unless it is an inlined binding or could not be moved."""
    stack = list(frames(gdb.newest_frame()))
    address = report.return_address if stack[0].name() == STOP_SYMBOL else stack[0].pc()
    calling = [frame for frame in stack if frame.pc() == address]
    line = (report.caller or {}).get("line")
    for frame in [frame for frame in calling if frame.find_sal().line == line][:1] or calling[:1]:
        frame.select()


def _step_target() -> int | None:
    """Where a `next`, `until` or `finish` that is under way is running to."""
    found = re.search(
        r"^0 +(?:step resume|until|finish) .*?(0x[0-9a-f]+)", execute("maint info breakpoints"), re.M
    )
    return int(found[1], 16) if found else None


def _is_only_watching() -> bool:
    """To the library, the breakpoint that ends a watchpoint's scope looks like that of a `finish`."""
    return "watchpoint scope" in execute("maint info breakpoints") and _step_target() is None
