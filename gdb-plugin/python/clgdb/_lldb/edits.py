"""Finds what the user changes at a stop in a kernel, for when the group runs again.

LLDB tells of no change to memory. So it is copied at each stop, and compared before the program goes on.
"""

import lldb

from .._kernels import Edits
from .._plugin import Plugin
from .backend import LldbBackend


class ComparedEdits(Edits):
    def __init__(self, plugin: Plugin, backend: LldbBackend) -> None:
        super().__init__(plugin)
        backend.memory_changed = self.on_memory_changed
        backend.services["find_edits"] = lambda: self.compare(stays=True)
        backend.moments.connect(lambda _: self.compare(stays=False))

    def copy(self, thread: lldb.SBThread) -> None:
        self.follow(lambda: self._inspector.copy_memory(thread.GetFrameAtIndex(0).GetSP()))

    def compare(self, stays: bool) -> None:
        self.follow(lambda: self._inspector.compare_memory(stays))
