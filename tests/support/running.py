"""Runs programs bare, under `clgdb run`, or with the library preloaded by hand."""

import itertools
import json
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.drivers import only_driver

Finding = dict[str, Any]
Word = str | Path | int


@dataclass
class Result:
    status: int
    """Negative after death by a signal."""
    stdout: str
    stderr: str
    findings: list[Finding] = field(default_factory=list)
    """The report's findings, each as last written, notes included."""

    @property
    def faults(self) -> list[Finding]:
        """The findings that are not notes."""
        return [finding for finding in self.findings if finding["severity"] != "note"]

    @property
    def kinds(self) -> list[str]:
        return [finding["kind"] for finding in self.faults]

    @property
    def engine_launches(self) -> int:
        """As the summary counts them."""
        return sum(map(int, re.findall(r"(\d+) launch(?:es)? ran on the host engine", self.stderr)))

    @property
    def twin_launches(self) -> int:
        """Those that were checked on the device."""
        return sum(map(int, re.findall(r"(\d+) launch(?:es)? w\w+ checked on the device", self.stderr)))

    def only(self, kind: str) -> Finding:
        """The one fault, which must be of this kind."""
        assert self.kinds == [kind], self.stderr
        return self.faults[0]


def read_report(file: str | Path) -> list[Finding]:
    findings = map(json.loads, Path(file).read_text().splitlines())
    return list({(finding["pid"], finding["id"]): finding for finding in findings}.values())


class Clgdb:
    """One build of clgdb, and one test's folder, in which programs start."""

    def __init__(self, binaries: Path, folder: Path) -> None:
        self.binaries = binaries
        self.program = binaries / "clgdb"
        self.library = binaries / "libclgdb_intercept.so"
        self.folder = folder
        self._runs = itertools.count(1)

    def __call__(self, *arguments: Word, **how: Any) -> Result:
        """Runs `clgdb ARGUMENTS`."""
        return self.bare(self.program, *arguments, **how)

    def run(self, *command: Word, options: Sequence[Word] = (), **how: Any) -> Result:
        """Runs `clgdb run OPTIONS -- COMMAND`, and reads its report."""
        report = self._new_report()
        return self._with(report, self("run", "--report", report, *options, "--", *command, **how))

    def preloaded(self, *command: Word, env: Mapping[str, Word | None] | None = None, **how: Any) -> Result:
        """Runs COMMAND with only LD_PRELOAD, and reads its report."""
        report = self._new_report()
        env = {"LD_PRELOAD": self.library, "CLGDB_REPORT": report, **(env or {})}
        return self._with(report, self.bare(*command, env=env, **how))

    def bare(
        self,
        *command: Word,
        env: Mapping[str, Word | None] | None = None,
        driver: str | Path | None = None,
        cwd: Path | None = None,
        stdin: str = "",
        timeout: float = 90,
    ) -> Result:
        """Runs COMMAND. `env` adds variables, and `driver` is as for `only_driver`; PoCL is the default."""
        env = {**os.environ, **(only_driver(self.folder, driver) if driver else {}), **(env or {})}
        with subprocess.Popen(
            [str(word) for word in command],
            env={name: str(value) for name, value in env.items() if value is not None},
            cwd=cwd or self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        return Result(process.returncode, stdout, stderr)

    def _new_report(self) -> Path:
        return self.folder / f"report-{next(self._runs)}.jsonl"

    @staticmethod
    def _with(report: Path, result: Result) -> Result:
        result.findings = read_report(report) if report.exists() else []
        return result
