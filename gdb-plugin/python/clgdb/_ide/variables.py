"""A value of the program as a node of a tree, and the references by which the server names such nodes."""

import re
from abc import ABC, abstractmethod
from collections import Counter

from .. import _handles
from .._backend import Json
from .._native import Error, Inspector

RETURNED = "(returned)"
"""The name of the value that a function gave when the user stepped out of it."""

SUMMARY_ELEMENTS = 16
"""How many elements or members a one-line summary shows."""
_LONGEST_TEXT = 500


class Variable(ABC):
    def __init__(self, name: str, expression: str | None) -> None:
        self.name, self.expression = name, expression

    @abstractmethod
    def facts(self) -> dict[str, Json]:
        """The fields of the server's `Variable` that come from the debugger. An unreadable value says why."""

    @abstractmethod
    def children(self, start: int, count: int) -> list["Variable"]: ...

    @abstractmethod
    def assign(self, text: str) -> "Variable":
        """Gives the variable as it is afterwards."""

    def read_again(self) -> "Variable":
        return self

    def member(self, name: str, through_pointer: bool = False) -> str | None:
        return self._followed_by(("->" if through_pointer else ".") + name)

    def element(self, index: int) -> str | None:
        return self._followed_by(f"[{index}]")

    def _followed_by(self, suffix: str) -> str | None:
        if not self.expression:
            return None
        is_path = all(it.isalnum() or it in "_$.[]" for it in self.expression.replace("->", "."))
        return (self.expression if is_path else f"({self.expression})") + suffix


def lane_name(lane: int, lanes: int) -> str:
    return "xyzw"[lane] if lanes <= 4 else f"s{lane:x}"


def assign(variable: Variable, text: str) -> Variable:
    """Takes a list for a vector or an array, as in `(int2)(1, 2)`, of which a debugger sees only the 2."""
    listed = re.fullmatch(r"\s*(?:\(\s*\w+\s*\))?\s*[({](.*,.*)[)}]\s*", text)
    length = variable.facts().get("length")
    if not listed or not length:
        return variable.assign(text)
    numbers = [number.strip() for number in listed[1].split(",")]
    if len(numbers) != length or not all(re.fullmatch(r"[-+]?\.?\d[\w.+-]*", it) for it in numbers):
        raise Error(f"give a list of {length} numbers, or change one element at a time")
    for element, number in zip(variable.children(0, length), numbers, strict=True):
        element.assign(number)
    return variable.read_again()


def mark_hidden(variables: list[Variable]) -> list[Variable]:
    """Tells apart the variables that an inner one of the same name hides. Inner ones come last."""
    seen: Counter[str] = Counter()
    for variable in reversed(variables):
        seen[variable.name] += 1
        if depth := seen[variable.name] - 1:
            variable.name, variable.expression = f"{variable.name} ({'outer ' * depth}scope)", None
    return variables


class Variables:
    def __init__(self, inspector: Inspector) -> None:
        self._inspector = inspector
        self._known: list[Variable] = []

    def clear(self) -> None:
        self._known.clear()

    def get(self, reference: int) -> Variable:
        if reference >= len(self._known):
            raise Error("that variable is from an earlier stop")
        return self._known[reference]

    def describe(self, variable: Variable) -> Json:
        self._known.append(variable)
        facts = variable.facts()
        if title := _handles.describe(self._inspector, facts.pop("handle", None) or 0):
            facts.update(value=title, object=title.partition(" ")[0])
        if len(facts["value"]) > _LONGEST_TEXT:
            facts["value"] = facts["value"][:_LONGEST_TEXT] + "..."
        return {
            "name": variable.name,
            "expression": variable.expression,
            "reference": len(self._known) - 1,
            **facts,
        }
