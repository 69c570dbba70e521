"""clgdb in LLDB."""

import lldb

from .. import _plugin
from . import commands, printers
from .backend import LldbBackend
from .kernels import Kernels
from .stops import Stops


def install(debugger: lldb.SBDebugger, _: object = None) -> None:
    if _plugin.current:
        return
    backend = LldbBackend(debugger)
    plugin = _plugin.current = _plugin.Plugin(backend)
    plugin.prepare_run()
    commands.install(plugin, backend)
    printers.install(plugin, backend)
    plugin.event_handlers["kernel"] = Stops(plugin, backend).land
    Kernels(plugin, backend)
