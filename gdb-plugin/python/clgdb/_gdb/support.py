"""Small helpers over gdb's Python interface."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import gdb

from .._native import Error

T = TypeVar("T")
_quiet_work: list[Callable[[], None]] = []


def execute(command: str) -> str:
    return gdb.execute(command, to_string=True)


def quietly(work: Callable[[], T]) -> T:
    """Does `work` without the messages that gdb would print, which only a command can capture."""
    results: list[T] = []
    _quiet_work.append(lambda: results.append(work()))
    execute(f"python __import__('sys').modules['{__name__}']._quiet_work.pop()()")
    return results[0]


@contextmanager
def as_clgdb_error() -> Iterator[None]:
    try:
        yield
    except gdb.error as error:
        raise Error(str(error).partition("\n")[0]) from None


@contextmanager
def setting(name: str, value: str) -> Iterator[None]:
    """Changes one of gdb's settings for a while."""
    before = gdb.parameter(name)
    execute(f"set {name} {value}")
    try:
        yield
    finally:
        execute(f"set {name} {({True: 'on', False: 'off', None: 'auto'}).get(before, before)}")


def frames(newest: gdb.Frame | None) -> Iterator[gdb.Frame]:
    """From `newest` outwards, as far as gdb can tell."""
    frame = newest
    while frame:
        yield frame
        try:
            frame = frame.older()
        except gdb.error:
            return


def has_machine_interface() -> bool:
    """Whether an IDE, and not only a person, reads what gdb says."""
    with open("/proc/self/cmdline", encoding=sys.getfilesystemencoding(), errors="replace") as file:
        words = file.read().split("\0")
    options = words[: words.index("--args")] if "--args" in words else words
    names = [word.lstrip("-").partition("=")[0] for word in options if word.startswith("-")]
    return any(name == "i" or name.startswith("interp") for name in names) or "new-ui" in " ".join(options)
