"""Hears the library's calls of the debugger, and turns them into stops."""

from collections.abc import Callable

import gdb

from .._native import STOP_SYMBOL, Error
from .._plugin import WITNESS_FUNCTIONS, Plugin, Report
from .support import frames, has_machine_interface, quietly


class Trap(gdb.Breakpoint):
    """A breakpoint that the user does not see. `on_hit` tells whether to stop."""

    def __init__(self, location: str, on_hit: Callable[[], bool]) -> None:
        self._on_hit = on_hit
        quietly(lambda: gdb.Breakpoint.__init__(self, location, internal=True))

    def stop(self) -> bool:
        return self._on_hit()


class Stops:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._report: Report | None = None
        self._hook = Trap(f"-qualified {STOP_SYMBOL}", self._on_hook)
        # A silent stop spares people the hook's number, but has no frame in what an IDE reads.
        self._hook.silent = not has_machine_interface()
        self._witnesses = [Trap(f"-qualified {name}", self._on_witness) for name in WITNESS_FUNCTIONS]
        gdb.events.stop.connect(self._on_stop)
        gdb.events.exited.connect(lambda _: self._watch_for_opencl(True))

    def _watch_for_opencl(self, enabled: bool) -> None:
        for witness in self._witnesses:
            witness.enabled = enabled

    def _on_witness(self) -> bool:
        self._watch_for_opencl(False)
        self._plugin.on_witness()
        return False

    def _on_hook(self) -> bool:
        try:
            report = self._plugin.report(int(gdb.newest_frame().read_register("rdi")))
            if handler := self._plugin.event_handlers.get(report.event_name):
                return handler(report)
        except Error as error:
            self._plugin.backend.say(f"clgdb: {error}")
            return True
        if not report.breakpoints:
            return False
        self._plugin.announce(report)
        self._report = report
        return True

    def _on_stop(self, _: gdb.StopEvent) -> None:
        report, self._report = self._report, None
        if report:
            for frame in frames(gdb.newest_frame()):
                if frame.pc() == report.return_address:
                    frame.select()
                    gdb.execute("frame")
                    break
