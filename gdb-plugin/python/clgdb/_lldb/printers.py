"""Shows handles and the C++ bindings' objects by clgdb's names for them."""

import lldb

from .. import _handles
from .._plugin import Plugin
from .backend import LldbBackend
from .support import published, quoted
from .values import wrapped_handle

_WRAPPERS = "cl::(Platform|Device|Context|(Device)?CommandQueue|Memory|Buffer(GL)?|Image[A-Za-z0-9]*|Pipe|Sampler|Program|Kernel|(User)?Event)"  # noqa: E501


def install(plugin: Plugin, backend: LldbBackend) -> None:
    def summary(value: lldb.SBValue, _: object) -> str:
        if value.GetType().IsReferenceType():
            value = value.Dereference()
        wrapped = wrapped_handle(value)
        handle = value.GetValueAsUnsigned() if wrapped is None else wrapped
        return _handles.describe(plugin.inspector, handle) or ("" if wrapped is None else f"{handle:#x}")

    function = published(summary)
    for pattern in (rf"^(struct )?{_handles.STRUCTS} \*( ?const)?$", f"^{_WRAPPERS}$"):
        backend.execute(
            f"type summary add --category clgdb --skip-pointers -F {function} -x {quoted(pattern)}"
        )
    backend.execute("type category enable clgdb")
