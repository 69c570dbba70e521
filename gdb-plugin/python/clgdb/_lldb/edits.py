"""Finds what the user changes at a stop in a kernel, for when the group runs again.

LLDB tells of no change to memory. So it is copied at each stop, and compared before the program goes on.
"""

import re

import lldb

from .._kernels import Edits
from .._native import Error
from .._plugin import Plugin
from .backend import LldbBackend
from .moments import before_method

_MAY_WRITE = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|(?<!\s)--|--(?!\s)|\b(?!get_)\w+\s*\(")
"""An assignment, an increment or a call."""


class ComparedEdits(Edits):
    def __init__(self, plugin: Plugin, backend: LldbBackend) -> None:
        super().__init__(plugin)
        self._backend = backend
        backend.memory_changed = self.on_memory_changed
        backend.services["registers"] = self._registers
        backend.moments.connect(lambda _: self.compare(stays=False))
        backend.moments.before_expression(self._before_expression)
        backend.moments.before_commands(["memory write"], lambda _: self.copy_memory(is_likely=True))
        before_method(lldb.SBFrame, "EvaluateExpression", lambda _, text, *__: self._before_expression(text))
        before_method(lldb.SBValue, "SetValueFromCString", lambda *_: self.copy_memory(is_likely=True))

    def _before_expression(self, text: str) -> None:
        if _MAY_WRITE.search(text):
            self.copy_memory(is_likely=True)

    def _registers(self, thread_id: int, names: list[str]) -> dict[str, list[int]]:
        """Each as words, the lowest first."""
        frame = self._backend.process.GetThreadByID(thread_id).GetFrameAtIndex(0)
        if not frame.IsValid():
            raise Error("the work-item's thread has ended")
        return {name: _words(frame.FindRegister(name).GetData()) for name in names}


def _words(data: lldb.SBData) -> list[int]:
    return [data.GetUnsignedInt64(lldb.SBError(), at) for at in range(0, data.GetByteSize(), 8)]
