"""clgdb in gdb."""

import locale
from contextlib import suppress

import gdb

from .. import _plugin
from . import commands, forks, printers
from .backend import GdbBackend
from .kernels import Kernels
from .stops import Stops


def _allow_accents() -> None:
    """With no locale, as in many containers, gdb refuses to give Python a path that has an accent."""
    if gdb.host_charset() == "ANSI_X3.4-1968":
        gdb.execute("set charset UTF-8")
        with suppress(locale.Error):
            locale.setlocale(locale.LC_CTYPE, "C.UTF-8")


def install() -> None:
    if _plugin.current:
        return
    _allow_accents()
    backend = GdbBackend()
    plugin = _plugin.current = _plugin.Plugin(backend)
    plugin.prepare_run()
    commands.install(plugin)
    printers.install(plugin)
    plugin.event_handlers["kernel"] = Stops(plugin, backend).land
    Kernels(plugin)
    forks.install(plugin.backend)
    # gdb tells of no run before it starts, so the variables are kept ready.
    gdb.events.exited.connect(lambda _: plugin.prepare_run())
