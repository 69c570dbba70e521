"""An IDE's breakpoints as gdb's."""

from collections.abc import Callable
from typing import Any

import gdb

from ..._backend import Json
from ..._gdb.expressions import evaluate
from ..._gdb.support import as_clgdb_error, execute, quietly
from ..._gdb.versions import locations
from ..breakpoints import PENDING, Breakpoint
from ..output import say
from .variables import text_of

_WATCH_CLASSES = {"read": gdb.WP_READ, "readWrite": gdb.WP_ACCESS}
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}


class _Scripted(gdb.Breakpoint):
    def __init__(self, decide: Callable[[], bool], **place: Any) -> None:
        self._decide = decide
        super().__init__(**place)

    def stop(self) -> bool:
        return self._decide()


class GdbBreakpoint(Breakpoint):
    def __init__(self, spec: Json) -> None:
        super().__init__(spec)
        place = _place(spec)
        self.native: gdb.Breakpoint = quietly(
            lambda: _Scripted(self.should_stop, **place) if self.is_scripted else gdb.Breakpoint(**place)
        )
        self._bad_condition: str | None = None
        self._unusable: set[int] = set()
        self._awaits_code = False
        if self.condition and not self.is_scripted:
            # gdb 13 disables a pending breakpoint that is given a condition.
            self._awaits_code = self.native.pending
            if not self._awaits_code:
                self._set_condition()

    def on_modified(self) -> None:
        if self._awaits_code and not self.native.pending:
            self._awaits_code = False
            try:
                self.native.condition = self.condition
            except gdb.error as error:
                say(f"The breakpoint stops without its condition `{self.condition}`: {error}")

    def _set_condition(self) -> None:
        try:
            self.native.condition = self.condition
        except gdb.error as error:
            if self.native.type != gdb.BP_BREAKPOINT:
                self.remove()
                raise
            # It may yet be right for a kernel whose text is in this line of the host's file.
            self._bad_condition = str(error)
            self._unusable = {location.address for location in locations(self.native)}
            execute(f"condition -force {self.native.number} {self.condition}")

    def is_true(self, expression: str) -> bool:
        with as_clgdb_error():
            return bool(evaluate(expression))

    def text_of(self, expression: str) -> str:
        with as_clgdb_error():
            return text_of(evaluate(expression))

    def state(self) -> Json:
        if not self.native.is_valid():
            return {"verified": False, "message": "It was deleted in the console."}
        if self.native.type != gdb.BP_BREAKPOINT:
            return {"verified": True}
        for location in locations(self.native):
            if location.enabled and location.address not in self._unusable:
                return {"verified": True, "line": location.source[1] if location.source else None}
        return {"verified": False, "message": self._bad_condition or PENDING}

    def remove(self) -> None:
        if self.native.is_valid():
            self.native.delete()


def _place(spec: Json) -> dict[str, Any]:
    if "path" in spec:
        return {"source": spec["path"], "line": spec["line"]}
    if "name" in spec:
        return {"function": spec["name"]}
    size = spec["size"]
    pointer = f"{_INTEGERS[size]} *" if size in _INTEGERS else f"char (*)[{size}]"
    watch_class = _WATCH_CLASSES.get(spec.get("accessType"), gdb.WP_WRITE)
    return {"spec": f"*({pointer}) {spec['address']:#x}", "type": gdb.BP_WATCHPOINT, "wp_class": watch_class}
