"""`clgdb.launch`: starts a debugger, and drives it from plain Python."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from typing import Literal

from . import _build
from ._native import Error
from ._objects import Path
from ._remote import RemoteLink
from ._session import Session

_SECONDS_TO_QUIT = 5
_LINES_OF_EXPLANATION = 5

open_sessions: list["LaunchedSession"] = []


class LaunchedSession(Session):
    """A session with a debugger of its own. Closing it ends the debugger and the program."""

    def __init__(
        self,
        command: Sequence[Path],
        debugger: Literal["gdb", "lldb"],
        options: Sequence[str],
        env: Mapping[str, str] | None,
        cwd: Path | None,
        timeout: float | None,
    ) -> None:
        self._connection, theirs = Pipe()
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        serve = f"import clgdb._remote; clgdb._remote.serve({theirs.fileno()})"
        start = f"python {serve}" if debugger == "gdb" else f"script {serve}"
        program = _build.find_native_module().with_name("clgdb")
        with theirs:
            self._process = subprocess.Popen(
                [program, debugger, "--batch", "--ex", start, *options, "--", *command],
                env={**os.environ, **(env or {}), _build.VARIABLE: str(program.parent)},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._last_output: str | None = None
        open_sessions.append(self)
        super().__init__(RemoteLink(self._connection, timeout, self._give_up))
        self.command("help help")

    @property
    def output(self) -> str:
        """What the program and the debugger have printed so far."""
        if self._last_output is not None:
            return self._last_output
        descriptor = self._output.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def _give_up(self, timed_out: bool) -> Error:
        if self not in open_sessions:
            return Error("the session is closed")
        if timed_out:
            # The debugger is waiting for the program, and would not notice the end of the connection.
            self._process.terminate()
        self.close()
        last_lines = "\n".join(self.output.strip().splitlines()[-_LINES_OF_EXPLANATION:])
        return Error(
            "the program did not stop in time" if timed_out else f"the debugger has ended: {last_lines}"
        )

    def close(self) -> None:
        if self not in open_sessions:
            return
        open_sessions.remove(self)
        self._connection.close()
        try:
            self._process.wait(_SECONDS_TO_QUIT)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._last_output = self.output
        self._output.close()

    def __enter__(self) -> "LaunchedSession":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
