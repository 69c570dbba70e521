"""An IDE's breakpoints as LLDB's."""

import os

import lldb

from ..._backend import Json
from ..._lldb.backend import LldbBackend
from ..._lldb.support import check, published
from ..breakpoints import PENDING, Breakpoint
from .variables import evaluate, text_of


class _InLldb(Breakpoint):
    number: int

    def __init__(self, spec: Json, backend: LldbBackend) -> None:
        super().__init__(spec)
        self._backend = backend

    def is_true(self, expression: str) -> bool:
        return bool(evaluate(self._backend, f"!!({expression})", may_call=True).GetValueAsUnsigned())

    def text_of(self, expression: str) -> str:
        return text_of(evaluate(self._backend, expression, may_call=True))

    def _callback(self) -> str:
        def callback(frame: lldb.SBFrame, place: object, _: object) -> bool:
            with self._backend.at(frame):
                return self.should_stop()

        return published(callback)


class LineOrFunction(_InLldb):
    def __init__(self, spec: Json, backend: LldbBackend) -> None:
        super().__init__(spec, backend)
        if "path" in spec:
            path = _as_compiled(backend.target, spec["path"], spec["line"])
            self._native = backend.target.BreakpointCreateByLocation(path, spec["line"])
        else:
            self._native = backend.target.BreakpointCreateByName(spec["name"])
        self.number = self._native.GetID()
        if self.is_scripted:
            self._native.SetScriptCallbackFunction(self._callback())
        elif self.condition:
            self._native.SetCondition(self.condition)

    def state(self) -> Json:
        for location in self._native:
            if location.IsEnabled():
                return {"verified": True, "line": location.GetAddress().GetLineEntry().GetLine() or None}
        return {"verified": False, "message": PENDING}

    def remove(self) -> None:
        self._backend.target.BreakpointDelete(self.number)


def _as_compiled(target: lldb.SBTarget, path: str, line: int) -> str:
    """LLDB compares paths as text, though the IDE or the compiler may have gone through a link."""
    trial = target.BreakpointCreateByLocation(os.path.basename(path), line)
    files = [location.GetAddress().GetLineEntry().GetFileSpec().fullpath or "" for location in trial]
    target.BreakpointDelete(trial.GetID())
    # As bytes, since with no locale LLDB's Python takes only ASCII in a path.
    real = os.path.realpath(path.encode())
    return next(
        (file for file in files if os.path.realpath(file.encode(errors="surrogateescape")) == real), path
    )


class Watch(_InLldb):
    def __init__(self, spec: Json, backend: LldbBackend) -> None:
        super().__init__(spec, backend)
        access, error = spec.get("accessType") or "write", lldb.SBError()
        native = backend.target.WatchAddress(
            spec["address"], spec["size"], access != "write", access != "read", error
        )
        check(error)
        self.number = native.GetID()
        if self.is_scripted:
            backend.execute(f"watchpoint command add -F {self._callback()} {self.number}")
        elif self.condition:
            native.SetCondition(self.condition)

    def state(self) -> Json:
        return {"verified": True}

    def remove(self) -> None:
        self._backend.target.DeleteWatchpoint(self.number)
