"""gdb's part in `clgdb._forks`."""

import gdb

from .._backend import Backend
from .._forks import FORKING_FUNCTIONS, Forks
from .support import Trap, binary_at, frames, program_path


def install(backend: Backend) -> None:
    forks = Forks(backend, {"follow-fork-mode": "parent", "detach-on-fork": "on"})
    traps: list[Trap] = []

    def on_fork() -> bool:
        forks.before_fork([binary_at(it.pc()) for it in frames(gdb.newest_frame())], program_path())
        return False

    def on_resumption(_: object) -> None:
        # Each trap slows the loading of every library, so only those who need them have them.
        if not traps and forks.unusual_settings():
            traps.extend(Trap(f"-qualified {name}", on_fork) for name in FORKING_FUNCTIONS)

    gdb.events.cont.connect(on_resumption)
    gdb.events.before_prompt.connect(lambda *_: forks.restore())
    gdb.events.exited.connect(lambda _: forks.restore())
