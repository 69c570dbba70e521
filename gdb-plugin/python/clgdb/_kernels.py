"""What both debuggers do alike about kernels."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from ._native import Error
from ._plugin import Plugin, Report

Reason = Literal["interrupt", "watchpoint", "other"]

VECTOR_LITERAL = re.compile(
    r"\(\s*(?:u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)\s*\)\s*\((?:[^()]|\([^()]*\))*,"
)
"""Both debuggers take its commas for C's comma operator."""
WIDEST_IN_REGISTERS = 16
"""A helper takes a larger struct by its address, and a debugger would put it on the stack."""
LARGE_ARRAY = 200
"""Of a kernel's array with more numbers than this, only the first `SHOWN_NUMBERS` are printed."""
SHOWN_NUMBERS = 16


def install(plugin: Plugin) -> None:
    def on_notice(report: Report) -> bool:
        plugin.backend.say(f"clgdb: {report.details}")
        return False

    def on_exit(report: Report) -> bool:
        if report.text:
            plugin.backend.say(report.text)
        return False

    def work_items() -> dict[int, bool]:
        try:
            items = json.loads(plugin.inspector.serve('{"ListItemThreads": null}'))["items"]
            return {thread: state == "running" for thread, _, state in items}
        except Error:
            return {}

    plugin.event_handlers["notice"] = on_notice
    plugin.event_handlers["exiting"] = on_exit
    plugin.backend.work_items = work_items


def array_note(type_name: str) -> str:
    return f"<{type_name}; `cl read` shows more>"


def launch_stack(plugin: Plugin) -> str:
    """What follows the backtrace of the selected thread: nothing, unless it is a work-item's."""
    with suppress(Error):
        if plugin.backend.services["selected_thread"]() in plugin.backend.work_items():
            return plugin.inspector.execute("where")
    return ""


def on_stop(plugin: Plugin, reason: Reason) -> bool:
    """Tells the process of a stop that the user sees. If this gives True, the program must go on:
    it will stop again at once, in a work-item's own thread."""
    if reason == "interrupt" and plugin.is_interrupt_unseen():
        return False
    try:
        reaction = json.loads(plugin.inspector.on_debugger_stop(reason))
    except Error:
        return False
    if reaction["text"]:
        plugin.backend.say(reaction["text"])
    return bool(reaction["resume"])


class Edits:
    """Tells the process of the user's changes to memory and registers, for when the group runs again."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin, self._inspector = plugin, plugin.inspector
        self._is_busy = False
        plugin.backend.services["find_edits"] = lambda: self.compare(stays=True)

    def on_memory_changed(self, address: int, size: int) -> None:
        self._follow(lambda: self._inspector.on_memory_changed(address, size))

    def copy_memory(self, is_likely: bool) -> None:
        """Large buffers are copied only if a change `is_likely`."""
        self._follow(lambda: self._inspector.copy_memory(is_likely))

    def compare_memory(self, stays: bool) -> None:
        self._follow(lambda: self._inspector.compare_memory(stays))

    def compare(self, stays: bool) -> None:
        """Call this before the program goes on, or else if it `stays` stopped."""
        self.compare_memory(stays)
        self._follow(lambda: self._inspector.compare_registers(stays))

    def _follow(self, work: Callable[[], None]) -> None:
        """clgdb's own writes come here too, among them those that `work` makes."""
        if self._is_busy or self._plugin.backend.is_calling:
            return
        self._is_busy = True
        try:
            with suppress(Error):
                work()
        finally:
            self._is_busy = False


def has_ended(report: Report, address: int) -> bool:
    """Whether `address` is in the memory of the group whose end is reported."""
    return any(memory["start"] <= address < memory["end"] for memory in report.details["memory"])


def say_watch_ended(plugin: Plugin, number: int) -> None:
    plugin.backend.say(
        f"Watchpoint {number} is off, because the work-group that it looked into has finished."
    )
