"""Scripting for clgdb, the OpenCL debugger."""

from . import _build

_build.load_native_module()

from ._native import VERSION, Error  # noqa: E402

__version__ = VERSION
__all__ = ["Error"]
