"""OpenCL C's built-in functions, which the engine works out for a debugger's own expressions."""

import json
from dataclasses import dataclass

from ._backend import Json
from ._native import Error, Inspector


@dataclass
class Result:
    scalar: str
    """As OpenCL C names it."""
    lanes: list[bytes]


def call(inspector: Inspector, name: str, arguments: list[tuple[Json, bytes]]) -> Result:
    """Each argument is a `Type` of `clgdb-model` with its bytes."""
    if not all(kind for kind, _ in arguments):
        raise Error(f"here {name} takes only numbers and vectors; `cl print` can give it others")
    kind, data = json.loads(
        inspector.call_builtin(name, json.dumps([(it, list(data)) for it, data in arguments]))
    )
    vector = kind.get("vector") or {"element": kind["scalar"], "lanes": 1}
    size = len(data) // (4 if vector["lanes"] == 3 else vector["lanes"])
    return Result(vector["element"], [bytes(data[lane * size :][:size]) for lane in range(vector["lanes"])])
