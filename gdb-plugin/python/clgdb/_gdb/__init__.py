"""clgdb in gdb."""

import gdb

from .. import _plugin
from . import commands, printers
from .backend import GdbBackend
from .kernels import Kernels
from .stops import Stops


def install() -> None:
    if _plugin.current:
        return
    plugin = _plugin.current = _plugin.Plugin(GdbBackend())
    plugin.prepare_run()
    commands.install(plugin)
    printers.install(plugin)
    plugin.event_handlers["kernel"] = Stops(plugin).land
    Kernels(plugin)
    # gdb tells of no run before it starts, so the variables are kept ready.
    gdb.events.exited.connect(lambda _: plugin.prepare_run())
