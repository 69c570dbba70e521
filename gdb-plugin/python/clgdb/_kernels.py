"""What both debuggers do alike about kernels."""

import json
from typing import Literal

from ._native import Error
from ._plugin import Plugin, Report

Reason = Literal["interrupt", "watchpoint", "other"]


def install(plugin: Plugin) -> None:
    def on_notice(report: Report) -> bool:
        plugin.backend.say(f"clgdb: {report.details}")
        return False

    def work_items() -> dict[int, bool]:
        try:
            return {item["thread"]: item["state"] == "running" for item in plugin.query("items")["items"]}
        except Error:
            return {}

    plugin.event_handlers["notice"] = on_notice
    plugin.backend.work_items = work_items


def on_stop(plugin: Plugin, reason: Reason) -> bool:
    """Tells the process of a stop that the user sees. If this gives True, the program must go on:
    it will stop again at once, in a work-item's own thread."""
    try:
        reaction = json.loads(plugin.inspector.on_debugger_stop(reason))
    except Error:
        return False
    if reaction["text"]:
        plugin.backend.say(reaction["text"])
    return bool(reaction["resume"])


def has_ended(report: Report, address: int) -> bool:
    """Whether `address` is in the memory of the group whose end is reported."""
    return any(memory["start"] <= address < memory["end"] for memory in report.details["memory"])


def say_watch_ended(plugin: Plugin, number: int) -> None:
    plugin.backend.say(
        f"Watchpoint {number} is off, because the work-group that it looked into has finished."
    )
