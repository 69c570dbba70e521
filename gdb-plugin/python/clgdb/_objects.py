"""The program's OpenCL objects. Each attribute is read from the stopped program when it is used."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._backend import Json
from ._events import Call, Location, location_of
from ._link import Link
from ._native import Contents

Path = str | os.PathLike[str]


class Object:
    def __init__(self, link: Link, id: str, name: str | None = None) -> None:
        self.id = id
        """Such as `buffer#3`."""
        self._link = link
        # `blur.dst` also tells the type of the elements, which the id alone may not.
        self._name = name or id

    @property
    def kind(self) -> str:
        return self.id.partition("#")[0]

    def info(self) -> dict[str, Any]:
        """All that `cl info --json` gives."""
        return dict(self._link.query(f"info {self.id}"))

    @property
    def handle(self) -> int:
        return int(self.info()["handle"])

    @property
    def references(self) -> int | None:
        """Those that the application holds."""
        return self.info().get("references")

    @property
    def created(self) -> Location:
        return location_of(self.info()["created_by"])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Object) and (self.id, self._link) == (other.id, other._link)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<clgdb.{type(self).__name__} {self.id}>"


class Memory(Object):
    """An object with contents. `type` is a type's name; by default, that of the kernel's parameter."""

    @property
    def size(self) -> int:
        """In bytes."""
        return int(self.info()["size"])

    @property
    def type(self) -> str | None:
        """Of its elements, if it has been given to a kernel."""
        return self.info().get("element_type")

    def read(
        self, type: str | None = None, start: int = 0, stop: int | None = None, shape: Sequence[int] = ()
    ) -> Contents:
        """`shape` has the outermost axis first, as in NumPy."""
        span = f" {start}..{'' if stop is None else stop}" if start or stop is not None else ""
        return self._link.contents(self._view(type, shape) + span)

    def write(self, index: int, value: float | Sequence[float], type: str | None = None) -> None:
        text = ", ".join(map(str, value)) if isinstance(value, Sequence) else str(value)
        self._link.query(f"write {self._name}[{index}]{f' as {type}' if type else ''} = {text}")

    def stats(self, type: str | None = None) -> dict[str, Any]:
        """What `cl stats --json` gives."""
        return dict(self._link.query(f"stats {self._view(type)}"))

    def find(self, test: str, type: str | None = None) -> list[int]:
        """The indices, at most the first 10,000, of the elements that pass a test such as `nan` or `> 1`."""
        return [match["index"] for match in self._link.query(f"find {self._view(type)} {test}")["matches"]]

    def save(self, file: Path, type: str | None = None, shape: Sequence[int] = ()) -> None:
        self._link.query(f'save {self._view(type, shape)} "{os.path.abspath(file)}"')

    def diff(self, other: "Memory | Path", type: str | None = None, tolerance: float = 0) -> list[int]:
        """The indices, at most the first 10,000, of the elements that differ."""
        name = other._name if isinstance(other, Memory) else f'"{os.path.abspath(other)}"'
        found = self._link.query(f"diff {self._view(type)} within {tolerance} {name}")
        return [difference["index"] for difference in found["differences"]]

    def _view(self, type: str | None, shape: Sequence[int] = ()) -> str:
        sides = "x".join(map(str, reversed(shape)))
        return self._name + (f" as {type}" if type else "") + (f" shape {sides}" if sides else "")


class Buffer(Memory):
    """A buffer, a sub-buffer or an SVM allocation."""


class Image(Memory):
    @property
    def extent(self) -> tuple[int, ...]:
        """Width, height and depth."""
        return tuple(self.info()["image"]["extent"])


@dataclass(frozen=True)
class Argument:
    name: str | None
    type: str | None
    value: str | None
    """As `cl info` shows it, or None until it is set."""
    object: Object | None


class Kernel(Object):
    @property
    def name(self) -> str:
        return str(self.info()["kernel"]["name"])

    @property
    def arguments(self) -> list[Argument]:
        return [self._argument(argument) for argument in self.info()["arguments"]]

    def _argument(self, data: Json) -> Argument:
        given = data["object"] and object_of(self._link, data["object"])
        return Argument(data["name"], data["type"], data["value"], given)


class Program(Object):
    @property
    def source(self) -> str:
        return str(self._link.query(f"source {self.id}")["source"])

    @property
    def log(self) -> str:
        return str(self._link.query(f"log {self.id}")["log"])


class Queue(Object):
    @property
    def pending(self) -> list[dict[str, Any]]:
        """Its unfinished commands, as `cl info queues --json` gives them."""
        queues = self._link.query("info queues")["queues"]
        return [command for queue in queues if queue["id"] == self.id for command in queue["pending"]]


class Event(Object):
    @property
    def status(self) -> str:
        return str(self.info()["status"])


class Device(Object):
    @property
    def name(self) -> str:
        return str(self.info()["device"]["name"])


_CLASSES: dict[str, type[Object]] = {
    "svm": Buffer,
    **{kind.__name__.lower(): kind for kind in (Buffer, Image, Kernel, Program, Queue, Event, Device)},
}


def object_of(link: Link, id: str, name: str | None = None) -> Object:
    return _CLASSES.get(id.partition("#")[0], Object)(link, id, name)


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    name: str
    number: int
    """Counts from 1 for each kernel name."""
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    finished: bool
    call: Call

    @property
    def location(self) -> Location:
        return self.call.location

    @property
    def buffers(self) -> dict[str, Memory]:
        """The buffers and images among its arguments, by the parameter's name, or else its number."""
        named = (
            (argument.name or str(index), argument.object)
            for index, argument in enumerate(self.kernel.arguments)
        )
        return {name: given for name, given in named if isinstance(given, Memory)}
