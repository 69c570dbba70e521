"""Runs programs bare, under `clgdb run`, or with the library preloaded by hand."""

import itertools
import json
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from support.drivers import only_driver


@dataclass
class Result:
    status: int
    """Negative after death by a signal."""
    stdout: str
    stderr: str
    findings: list = field(default_factory=list)
    """The report's findings, each as last written, notes included."""

    @property
    def faults(self):
        """The findings that are not notes."""
        return [finding for finding in self.findings if finding["severity"] != "note"]

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.faults]

    def only(self, kind):
        """The one fault, which must be of this kind."""
        assert self.kinds == [kind], self.stderr
        return self.faults[0]


def read_report(file):
    findings = map(json.loads, Path(file).read_text().splitlines())
    return list({(finding["pid"], finding["id"]): finding for finding in findings}.values())


class Clgdb:
    """One build of clgdb, and one test's folder, in which programs start."""

    def __init__(self, binaries, folder):
        self.binaries = binaries
        self.program = binaries / "clgdb"
        self.library = binaries / "libclgdb_intercept.so"
        self.folder = folder
        self._runs = itertools.count(1)

    def __call__(self, *arguments, **how):
        """Runs `clgdb ARGUMENTS`."""
        return self.bare(self.program, *arguments, **how)

    def run(self, *command, options=(), **how):
        """Runs `clgdb run OPTIONS -- COMMAND`, and reads its report."""
        report = self._new_report()
        return self._with(report, self("run", "--report", report, *options, "--", *command, **how))

    def preloaded(self, *command, env=None, **how):
        """Runs COMMAND with only LD_PRELOAD, and reads its report."""
        report = self._new_report()
        env = {"LD_PRELOAD": self.library, "CLGDB_REPORT": report, **(env or {})}
        return self._with(report, self.bare(*command, env=env, **how))

    def bare(self, *command, env=None, driver=None, cwd=None, stdin="", timeout=90):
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

    def _new_report(self):
        return self.folder / f"report-{next(self._runs)}.jsonl"

    @staticmethod
    def _with(report, result):
        result.findings = read_report(report) if report.exists() else []
        return result
