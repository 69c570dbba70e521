"""Keeps a debugger that follows children out of the compilers that clgdb and some drivers start."""

from collections.abc import Sequence

from ._backend import Backend
from ._threads import is_applications

FORKING_FUNCTIONS = ("fork", "vfork", "posix_spawn", "posix_spawnp")
"""`system` and `popen` call these."""


class Forks:
    def __init__(self, backend: Backend, staying: dict[str, str]) -> None:
        """`staying` has the settings with which the debugger leaves a child alone."""
        self._backend, self._staying = backend, staying
        self._users: dict[str, str] = {}
        """What the user chose, for as long as it is set aside."""

    def unusual_settings(self) -> dict[str, str]:
        now = {name: self._backend.setting(name) for name in self._staying}
        return {name: value for name, value in now.items() if value != self._staying[name]}

    def before_fork(self, binaries: Sequence[str | None], program: str) -> None:
        """`binaries` are the files of the thread's frames, innermost first."""
        is_in_opencl = any("libclgdb_intercept" in (binary or "") for binary in binaries)
        if is_applications(binaries, program) and not is_in_opencl:
            self.restore()
            return
        for name, value in self.unusual_settings().items():
            self._users[name] = value
            self._backend.change_setting(name, self._staying[name])

    def restore(self) -> None:
        while self._users:
            self._backend.change_setting(*self._users.popitem())
