"""A pytest plugin that fails the test in which clgdb finds an error. It does nothing outside `clgdb run`."""

import ctypes
import glob
import json
import os
import re
from collections.abc import Generator, Iterator
from typing import Any

import pytest

_OWN_REPORT = "_CLGDB_PYTEST_REPORT"
"""Marks a report that this plugin has chosen, and not the user."""


def _describe(finding: dict[str, Any]) -> str:
    place = finding.get("location")
    start = f"{place['file']}:{place['line']}: " if place else ""
    return f"{start}{finding['message']} [{finding['kind']}]"


class _Watcher:
    """Reads the report as it grows. The programs that a test starts write there too."""

    def __init__(self, pattern: str, only_process: int | None) -> None:
        """`pattern` is as for `--report`."""
        parts = (re.sub("%[pr]", "[0-9]*", glob.escape(part)) for part in pattern.split("%%"))
        self._files, self._only_process = "%".join(parts), only_process
        # A pattern also matches the reports of earlier runs.
        self._stale = {name: os.stat(name).st_mtime_ns for name in glob.glob(self._files)}
        self._offsets: dict[str, int] = {}
        self._counts: dict[tuple[int, int], int] = {}

    def _new_lines(self) -> Iterator[bytes]:
        for name in glob.glob(self._files):
            if os.stat(name).st_mtime_ns != self._stale.get(name):
                with open(name, "rb") as file:
                    start = file.seek(self._offsets.get(name, 0))
                    text = file.read().rpartition(b"\n")[0]
                self._offsets[name] = start + len(text) + bool(text)
                yield from text.splitlines()

    def _new_errors(self) -> list[str]:
        # A fault that happens again only has its count raised.
        ctypes.CDLL(None).clgdb_store_counts_v1()
        errors = {}
        for finding in map(json.loads, self._new_lines()):
            key = finding["pid"], finding["id"]
            is_own = self._only_process in (None, finding["pid"])
            if is_own and finding["severity"] == "error" and finding["count"] > self._counts.get(key, 0):
                self._counts[key], errors[key] = finding["count"], _describe(finding)
        return list(errors.values())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if errors := self._new_errors():
            text = "\n".join(f"clgdb: {error}" for error in errors)
            if report.failed:
                report.sections.append(("clgdb", text))
            else:
                report.outcome, report.longrepr = "failed", text
                vars(report).pop("wasxfail", None)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before a conftest.py can make the first OpenCL call, at which clgdb reads its settings."""
    if "_CLGDB_SCRATCH" not in os.environ or not hasattr(ctypes.CDLL(None), "clgdb_store_counts_v1"):
        return
    pattern = os.environ.get("CLGDB_REPORT")
    if pattern and pattern != os.environ.get(_OWN_REPORT):
        # xdist's workers share the user's report.
        watcher = _Watcher(pattern, os.getpid() if "PYTEST_XDIST_WORKER" in os.environ else None)
    else:
        # The library writes to it until the process ends, and `clgdb run` removes the folder.
        pattern = os.environ["_CLGDB_SCRATCH"].replace("%", "%%") + f"/pytest-{os.getpid()}.jsonl"
        os.environ["CLGDB_REPORT"] = os.environ[_OWN_REPORT] = pattern
        watcher = _Watcher(pattern, None)
    early_config.pluginmanager.register(watcher, "clgdb-watcher")
