"""LLDB's part in `clgdb._forks`."""

from contextlib import suppress

import lldb

from .._forks import FORKING_FUNCTIONS, Forks
from .._native import Error
from .backend import LldbBackend
from .support import make_trap

_SEND = "process plugin packet send"


class LldbForks(Forks):
    _backend: LldbBackend

    def __init__(self, backend: LldbBackend) -> None:
        super().__init__(backend, {"target.process.follow-fork-mode": "parent"})
        self._trap = lldb.SBBreakpoint()
        self._unreported_in: int | None = None
        """The process whose server keeps its vforks to itself."""
        backend.moments.connect(lambda _: self.watch())

    def watch(self) -> None:
        target, files = self._backend.target, lldb.SBFileSpecList()
        follows = bool(self._users or self.unusual_settings())
        self._report_vforks(follows)
        # The trap takes one of the user's numbers, so only those who need it have it.
        if follows and not target.FindBreakpointByID(self._trap.GetID()).IsValid():
            names = list(FORKING_FUNCTIONS)
            self._trap = target.BreakpointCreateByNames(names, lldb.eFunctionNameTypeFull, files, files)
            make_trap(self._backend, self._trap, self._on_fork)

    def _report_vforks(self, are_wanted: bool) -> None:
        """Compilers are started with vfork. LLDB lifts all breakpoints meanwhile, so that other threads miss
        them, and if another thread stops at that moment, LLDB 15 detaches from the parent by mistake."""
        process = self._backend.process.GetUniqueID()
        if self._backend.state() != "live" or are_wanted == (self._unreported_in != process):
            return
        self._unreported_in = None if are_wanted else process
        features = "multiprocess+;fork-events+" + (";vfork-events+" if are_wanted else "")
        with suppress(Error):
            # Only lldb-server answers this.
            if "triple:" in self._backend.execute(f"{_SEND} qHostInfo"):
                self._backend.execute(f"{_SEND} qSupported:{features}")

    def _on_fork(self, frame: lldb.SBFrame) -> bool:
        program = self._backend.target.GetExecutable().fullpath
        self.before_fork([it.module.file.fullpath for it in frame.thread], program)
        return False
