"""Scripting for clgdb, the OpenCL debugger.

Inside gdb or LLDB, the functions here act on that debugger. In plain Python, `launch` starts one, and
they act on the session that was launched last.
"""

# ruff: noqa: E402
from . import _build

_build.load_native_module()

from ._current import (
    buffers,
    calls,
    command,
    evaluate,
    findings,
    images,
    kernels,
    launch,
    object,
    objects,
    on_call,
    on_error,
    on_finding,
    on_launch,
    programs,
    queues,
    remove_hook,
    session,
)
from ._events import Call, Failure, Finding, Location, Stop
from ._launch import LaunchedSession
from ._native import VERSION, Contents, Error
from ._objects import Argument, Buffer, Device, Event, Image, Kernel, Launch, Memory, Object, Program, Queue
from ._pool import pool_allocated
from ._session import Session

__version__ = VERSION
__all__ = [
    "Argument",
    "Buffer",
    "Call",
    "Contents",
    "Device",
    "Error",
    "Event",
    "Failure",
    "Finding",
    "Image",
    "Kernel",
    "Launch",
    "LaunchedSession",
    "Location",
    "Memory",
    "Object",
    "Program",
    "Queue",
    "Session",
    "Stop",
    "buffers",
    "calls",
    "command",
    "evaluate",
    "findings",
    "images",
    "kernels",
    "launch",
    "object",
    "objects",
    "on_call",
    "on_error",
    "on_finding",
    "on_launch",
    "pool_allocated",
    "programs",
    "queues",
    "remove_hook",
    "session",
]
