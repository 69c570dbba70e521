"""Small helpers over gdb's Python interface."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

import gdb

from .._native import PROBE_SYMBOL, Error

T = TypeVar("T")
_MI_RECORD = re.compile(r'[~&]"((?:[^"\\\n]|\\.)*)"\n|^=[a-z-]+,.*\n', re.MULTILINE)
"""Under MI, gdb 18 captures a command's output in these."""
_quiet_work: list[Callable[[], None]] = []


class Trap(gdb.Breakpoint):
    """A breakpoint that the user does not see. `on_hit` tells whether to stop."""

    def __init__(self, location: str, on_hit: Callable[[], bool]) -> None:
        self._on_hit = on_hit
        quietly(lambda: gdb.Breakpoint.__init__(self, location, internal=True))

    def stop(self) -> bool:
        return self._on_hit()


def path_text(get: Callable[[], str | None]) -> str:
    """A file's name from gdb, which raises an exception for one that is not UTF-8."""
    try:
        return get() or ""
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def program_path() -> str:
    return path_text(lambda: gdb.selected_inferior().progspace.filename)


def binary_at(address: int) -> str:
    """The shared library that holds this code, or else the program."""
    return path_text(lambda: gdb.solib_name(address)) or program_path()


def holds_kernels(objfile: gdb.Objfile) -> bool:
    return (
        "clgdb" in path_text(lambda: objfile.filename)
        and objfile.lookup_global_symbol(PROBE_SYMBOL) is not None
    )


def execute(command: str) -> str:
    """Not for printers or handlers of every stop: gdb would run the breakpoint's `commands` too early."""
    try:
        text = gdb.execute(command, to_string=True)
    except UnicodeDecodeError as error:
        # The command has run. Under MI, gdb escapes only some bytes of a character, as of its warning sign.
        text = error.object.decode(errors="replace")
    return _MI_RECORD.sub(_text_of_record, text) if has_machine_interface() else text


def _text_of_record(record: re.Match[str]) -> str:
    return (record[1] or "").encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")


def quietly(work: Callable[[], T]) -> T:
    """Does `work` without the messages that gdb would print, which only a command can capture."""
    results: list[T] = []

    def work_and_flush() -> None:
        results.append(work())
        gdb.flush()

    _quiet_work.append(work_and_flush)
    execute(f"python __import__('sys').modules['{__name__}']._quiet_work.pop()()")
    return results[0]


@contextmanager
def as_clgdb_error() -> Iterator[None]:
    try:
        yield
    except gdb.error as error:
        raise Error(str(error).partition("\n")[0]) from None


def setting_text(name: str) -> str:
    value = gdb.parameter(name)
    words: dict[object, str] = {True: "on", False: "off", None: "auto"}
    return str(words.get(value, value))


@contextmanager
def setting(name: str, value: str) -> Iterator[None]:
    """Changes one of gdb's settings for a while."""
    before = setting_text(name)
    execute(f"set {name} {value}")
    try:
        yield
    finally:
        execute(f"set {name} {before}")


def frames(newest: gdb.Frame | None) -> Iterator[gdb.Frame]:
    """From `newest` outwards, as far as gdb can tell."""
    frame = newest
    while frame:
        yield frame
        try:
            frame = frame.older()
        except gdb.error:
            return


def function_at(address: int) -> gdb.Symbol | None:
    block = gdb.block_for_pc(address)
    while block and not block.function:
        block = block.superblock
    return block.function if block else None


def blocks(frame: gdb.Frame) -> list[gdb.Block]:
    """From the function's inwards."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:
        return []
    found: list[gdb.Block] = []
    while block and not block.is_static:
        found.insert(0, block)
        block = None if block.function else block.superblock
    return found


def registers(frame: gdb.Frame, names: Iterable[str]) -> dict[str, int]:
    return {name: int(frame.read_register(name)) % 2**64 for name in names}


def set_registers(values: dict[str, int]) -> None:
    """Of the selected thread, in this order."""
    for name, value in values.items():
        gdb.newest_frame().select()
        execute(f"with language c -- set ${name} = {value % 2**64:#x}")


@contextmanager
def same_selection() -> Iterator[None]:
    """Afterwards the thread and the frame that are selected now are selected again."""
    thread = gdb.selected_thread()
    level = gdb.selected_frame().level() if thread else 0
    try:
        yield
    finally:
        if thread and thread.is_valid():
            thread.switch()
            if level:
                next(islice(frames(gdb.newest_frame()), level, None), gdb.newest_frame()).select()


@cache
def has_machine_interface() -> bool:
    """Whether an IDE, and not only a person, reads what gdb says."""
    with open("/proc/self/cmdline", encoding=sys.getfilesystemencoding(), errors="replace") as file:
        words = file.read().split("\0")
    options = words[: words.index("--args")] if "--args" in words else words
    names = [word.lstrip("-").partition("=")[0] for word in options if word.startswith("-")]
    return any(name == "i" or name.startswith("interp") for name in names) or "new-ui" in " ".join(options)
