"""What an IDE's breakpoints do beyond a debugger's: counting hits, and logging instead of stopping."""

import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from .. import _plugin
from .._backend import Json
from .._native import Error
from .output import say

PENDING = "No code is loaded for this yet. A kernel's code comes when it is launched."

_HIT_TESTS: dict[str, Callable[[int, int], bool]] = {
    "": operator.eq,
    "=": operator.eq,
    "==": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "%": lambda hits, number: number > 0 and hits % number == 0,
}


class Breakpoint(ABC):
    """Made from the protocol's own fields, with `path`, `name` or `address` for the place."""

    def __init__(self, spec: Json) -> None:
        self.condition: str = " ".join((spec.get("condition") or "").splitlines()).strip()
        self._message: str = spec.get("logMessage") or ""
        self._hit_test = _parse_hit_condition((spec.get("hitCondition") or "").strip())
        self._hits = 0

    @property
    def is_scripted(self) -> bool:
        """Whether `should_stop` decides. If not, the debugger tests the condition, more quickly."""
        return bool(self._message or self._hit_test)

    def should_stop(self) -> bool:
        if _plugin.current and _plugin.current.backend.is_travelling:
            return False
        try:
            if self.condition and not self.is_true(self.condition):
                return False
        except Error as error:
            say(f"The condition `{self.condition}` failed: {error}")
            return True
        self._hits += 1
        if self._hit_test and not self._hit_test(self._hits):
            return False
        if self._message:
            say(re.sub(r"\{([^{}]+)\}", lambda found: self._interpolated(found[1]), self._message))
        return not self._message

    def _interpolated(self, expression: str) -> str:
        try:
            return self.text_of(expression)
        except Error as error:
            return f"<{error}>"

    @abstractmethod
    def is_true(self, expression: str) -> bool: ...

    @abstractmethod
    def text_of(self, expression: str) -> str: ...

    @abstractmethod
    def state(self) -> Json:
        """`verified`, and `line` or `message`."""

    @abstractmethod
    def remove(self) -> None: ...


def _parse_hit_condition(text: str) -> Callable[[int], bool] | None:
    if not text:
        return None
    found = re.fullmatch(r"([<>=%]*)\s*([0-9]+)", text)
    if not found or found[1] not in _HIT_TESTS:
        raise Error(f"'{text}' is not a hit count, such as 5, >= 5 or % 5")
    test, number = _HIT_TESTS[found[1]], int(found[2])
    return lambda hits: test(hits, number)
