"""`thread until LINE` in a kernel.

LLDB puts a breakpoint on every piece of the line, and each other work-item would stop there for a moment.
They pass only one at the line's start unseen, so the command is given that address.
"""

from .._native import Error
from .backend import LldbBackend
from .support import holds_kernels


def install(backend: LldbBackend) -> None:
    def until(words: list[str]) -> bool:
        starts = [_start_of(backend, int(word)) if word.isdecimal() else None for word in words]
        if not (starts and all(starts)):
            return False
        try:
            backend.say(backend.execute("thread until" + "".join(f" -a {it}" for it in starts)).rstrip())
        except Error as error:
            backend.say(f"error: {error}")
        return True

    backend.moments.substitutes["thread until"] = until


def _start_of(backend: LldbBackend, line: int) -> int | None:
    """Of the innermost function's first line from there on, if it is a kernel's."""
    frame, target = backend.frame.GetThread().GetFrameAtIndex(0), backend.target
    if not (frame.function.IsValid() and holds_kernels(frame.module)):
        return None
    start, end = (it.GetLoadAddress(target) for it in (frame.function.addr, frame.function.end_addr))
    entries = (it for it in frame.compile_unit if it.line >= line and it.file == frame.line_entry.file)
    places = ((it.line, int(it.addr.GetLoadAddress(target))) for it in entries)
    return min((it for it in places if start < it[1] < end), default=(0, None))[1]
