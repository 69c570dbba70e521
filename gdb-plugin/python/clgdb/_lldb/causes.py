"""Tells the threads that caused a stop from those that only met a breakpoint of clgdb's at that moment."""

import lldb

NO_REASON = (lldb.eStopReasonNone, lldb.eStopReasonInvalid)


class Causes:
    def __init__(self) -> None:
        self._stop = (0, 0)
        self.last = 0
        """The id of a thread that caused the last stop."""
        self._passing: dict[int, int] = {}
        """The threads that were to go on at that stop, and where each met its breakpoint."""

    def note_passing(self, thread: lldb.SBThread, address: int) -> None:
        if self._stop != _stop_of(thread):
            self._stop, self._passing = _stop_of(thread), {}
        self._passing[thread.id] = address

    def consider(self, thread: lldb.SBThread) -> bool:
        """Tells whether a thread with a stop reason is a cause, and keeps LLDB from selecting another."""
        if self._stop != _stop_of(thread):
            return True
        if not self._is_cause(thread):
            return False
        if not self._is_cause(thread.process.GetSelectedThread()):
            thread.process.SetSelectedThread(thread)
        return True

    def _is_cause(self, thread: lldb.SBThread) -> bool:
        if thread.id in self._passing or thread.GetStopReason() in NO_REASON:
            return False
        # LLDB stops a thread that has met another's breakpoint, if that is gone by now.
        is_gone = thread.GetStopReason() == lldb.eStopReasonBreakpoint and not thread.GetStopReasonDataCount()
        return not (is_gone and thread.GetFrameAtIndex(0).pc in self._passing.values())


def _stop_of(thread: lldb.SBThread) -> tuple[int, int]:
    return thread.process.GetUniqueID(), thread.process.GetStopID()
