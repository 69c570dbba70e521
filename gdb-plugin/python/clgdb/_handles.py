"""Which of the program's types hold an OpenCL handle, and how `print` shows one."""

from ._native import Error, Inspector

STRUCTS = "_cl_(platform_id|device_id|context|command_queue|mem|program|kernel|event|sampler)"
"""What a handle points to, as a regular expression."""

WRAPPER_FIELD = "object_"
"""The member in which the C++ bindings keep a handle."""


def describe(inspector: Inspector, handle: int) -> str | None:
    """None leaves the value to the debugger."""
    try:
        return inspector.describe_handle(handle) if handle else None
    except Error:
        return None
