"""Calls a function of the library without disturbing the program."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import gdb

from .._backend import Backend
from .._native import Error
from .._threads import is_applications
from .._x86_64 import PARKING_REGISTERS, going_to
from .support import binary_at, execute, frames, program_path, registers, same_selection, set_registers

_SETTINGS = ("language c", "unwindonsignal on", "print thread-events off")
_RESULT = "_clgdb_result"


def call(backend: Backend, function: int, timeout_ms: int) -> int:
    # cuda-gdb refuses any change to this setting.
    unlocking = ["scheduler-locking off"] if gdb.parameter("scheduler-locking") in ("on", "step") else []
    command = "".join(f"with {setting} -- " for setting in (*_SETTINGS, *unlocking))
    command += f"set ${_RESULT} = ((unsigned long (*)(void)) {function:#x})()"
    with (
        same_selection(),
        _breakpoints_off(),
        _application_held(backend),
        _deadline(backend.local_pid(), timeout_ms) as expired,
    ):
        try:
            execute(command)
        except gdb.error:
            if expired.is_set():
                raise Error(
                    "the program did not answer; this thread may hold a lock, so try another"
                ) from None
            raise
    return int(gdb.convenience_variable(_RESULT) or 0)


@contextmanager
def _breakpoints_off() -> Iterator[None]:
    enabled = [breakpoint for breakpoint in gdb.breakpoints() if breakpoint.enabled]
    try:
        for breakpoint in enabled:
            breakpoint.enabled = False
        yield
    finally:
        for breakpoint in enabled:
            if breakpoint.is_valid():
                breakpoint.enabled = True


@contextmanager
def _application_held(backend: Backend) -> Iterator[None]:
    """gdb runs one thread or all, so the application's threads run a stub that sleeps."""
    park = backend.symbol("clgdb_park")
    caller = gdb.selected_thread()
    program = program_path()
    work_items = backend.work_items()
    with ExitStack() as undo:
        for thread in gdb.selected_inferior().threads():
            runs = work_items.get(thread.ptid[1])
            if park and thread != caller and thread.is_stopped() and runs is not False:
                thread.switch()
                binaries = [binary_at(frame.pc()) for frame in frames(gdb.newest_frame())]
                if runs or is_applications(binaries, program):
                    undo.callback(_unpark, thread, registers(gdb.newest_frame(), PARKING_REGISTERS))
                    set_registers(going_to(park))
        caller.switch()
        yield


def _unpark(thread: gdb.InferiorThread, saved: dict[str, int]) -> None:
    if thread.is_valid():
        thread.switch()
        set_registers(saved)


@contextmanager
def _deadline(pid: int | None, timeout_ms: int) -> Iterator[threading.Event]:
    """Interrupts a call that hangs before the process can start its own clock. gdb 13 has no time-out."""
    expired = threading.Event()

    def interrupt() -> None:
        expired.set()
        with suppress(ProcessLookupError):
            os.kill(pid or os.getpid(), signal.SIGINT)

    timer = threading.Timer(timeout_ms / 1000, interrupt)
    # gdb hangs if another thread than its main one takes a SIGCHLD.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    timer.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        yield expired
    finally:
        timer.cancel()
