"""Calls a function of the library without disturbing the program."""

from contextlib import ExitStack

import lldb

from .._native import Error
from .._threads import is_applications
from .support import check


def call(frame: lldb.SBFrame, function: int, timeout_ms: int, work_items: dict[int, bool]) -> int:
    options = lldb.SBExpressionOptions()
    options.SetLanguage(lldb.eLanguageTypeC_plus_plus)
    options.SetSuppressPersistentResult(True)
    options.SetIgnoreBreakpoints(True)
    options.SetUnwindOnError(True)
    options.SetStopOthers(False)
    options.SetTimeoutInMicroSeconds(timeout_ms * 1000)
    with ExitStack() as undo:
        _hold_application(frame.thread, work_items, undo)
        # LLDB would still count the hits, and stop for a watchpoint.
        target = frame.thread.process.target
        for point in (*target.breakpoint_iter(), *target.watchpoint_iter()):
            if point.IsEnabled():
                point.SetEnabled(False)
                undo.callback(point.SetEnabled, True)
        value = frame.EvaluateExpression(f"((unsigned long (*)(void)) {function:#x})()", options)
    if value.GetError().GetError() in (lldb.eExpressionTimedOut, lldb.eExpressionInterrupted):
        raise Error("the program did not answer; this thread may hold a lock, so try another")
    check(value.GetError())
    return int(value.GetValueAsUnsigned())


def _hold_application(caller: lldb.SBThread, work_items: dict[int, bool], undo: ExitStack) -> None:
    program = caller.process.target.GetExecutable().fullpath
    for thread in caller.process.threads:
        if thread.id == caller.id or thread.IsSuspended():
            continue
        if thread.id in work_items or is_applications(
            [frame.module.file.fullpath for frame in thread], program
        ):
            thread.Suspend()
            undo.callback(thread.Resume)
