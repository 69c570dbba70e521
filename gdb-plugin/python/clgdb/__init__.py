"""Scripting for clgdb, the OpenCL debugger.

Inside gdb or LLDB, the functions here act on that debugger. In plain Python, `launch` starts one, and
they act on the session that was launched last.
"""

from typing import TYPE_CHECKING

from . import _build

_build.load_native_module()

from ._native import VERSION as __version__  # noqa: E402, F401

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:
    # Most debugging sessions run no script, and loading these names would delay each one's start.
    def __getattr__(name):
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'clgdb' has no attribute '{name}'")
        from . import _api

        globals().update({it: getattr(_api, it) for it in ["__all__", *_api.__all__]})
        if name not in globals():
            raise AttributeError(f"module 'clgdb' has no attribute '{name}'")
        return globals()[name]

    def __dir__():
        return __getattr__("__all__")
