"""Runs an outside suite bare and under `clgdb run`, and compares the results test by test."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BASELINE_VERSION = 1

Results = dict[str, str]
"""Each test's result, such as "pass", by its name within a case."""

Finding = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """One process of a suite. It starts in an empty folder of its own."""

    name: str
    command: Sequence[str]
    read_results: Callable[[str, Path], Results]
    """Takes the standard output and the folder."""


@dataclass
class Outcome:
    results: Results
    output: str
    findings: list[Finding] = field(default_factory=list)

    @property
    def passes(self) -> bool:
        values = set(self.results.values())
        return "pass" in values and values <= {"pass", "skip"}

    @property
    def handed_back(self) -> int:
        return sum(finding["count"] for finding in self.findings if finding["kind"] == "unsupported")

    @property
    def engine_launches(self) -> int:
        return sum(map(int, re.findall(r"(\d+) launch(?:es)? ran on the host engine", self.output)))


def install(packages: Sequence[str]) -> None:
    """Installs those of these Debian packages that are missing."""
    if not shutil.which("dpkg-query"):
        sys.exit(f"this suite needs Debian or Ubuntu, with the packages {' '.join(packages)}")
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}"]
    missing = [p for p in packages if subprocess.run([*query, p], capture_output=True).stdout != b"installed"]
    if missing:
        apt = [*(["sudo"] if os.geteuid() else []), "apt-get"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *missing], check=True)


def read_findings(report: Path) -> list[Finding]:
    """The findings that are no notes, each as last written."""
    findings = map(json.loads, report.read_text().splitlines() if report.exists() else [])
    latest = {(finding["pid"], finding["id"]): finding for finding in findings}
    return [finding for finding in latest.values() if finding["severity"] != "note"]


def run_case(case: Case, clgdb: Sequence[str], timeout: float) -> Outcome:
    """`clgdb` is `clgdb run` with its options, or empty for a bare run."""
    with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as name:
        report = Path(name) / "findings.jsonl"
        wrapper = [*clgdb, "--error-exitcode", "0", "--report", str(report), "--"] if clgdb else []
        with subprocess.Popen(
            [*wrapper, *case.command],
            cwd=name,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
                results = case.read_results(stdout, Path(name))
                if not results or not 0 <= process.returncode < 128:
                    results["process"] = f"crash ({process.returncode})"
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                stdout, stderr = process.communicate()
                results = {"process": "timeout"}
        return Outcome(results, stdout + stderr, read_findings(report))


def run_all(cases: Sequence[Case], clgdb: Sequence[str], how: argparse.Namespace) -> dict[str, Outcome]:
    """Runs the cases, and keeps each one's output in a file."""
    logs = how.output / ("clgdb" if clgdb else "bare")
    logs.mkdir(parents=True, exist_ok=True)

    def run(case: Case) -> Outcome:
        outcome = run_case(case, clgdb, how.timeout)
        (logs / f"{case.name.replace('/', '_')}.log").write_text(outcome.output)
        counts = ", ".join(f"{n} {result}" for result, n in Counter(outcome.results.values()).items())
        print(f"{logs.name}: {case.name}: {counts}", file=sys.stderr, flush=True)
        return outcome

    with ThreadPoolExecutor(how.jobs) as pool:
        return dict(zip((case.name for case in cases), pool.map(run, cases), strict=True))


def bare_results(cases: Sequence[Case], how: argparse.Namespace) -> dict[str, Results]:
    """The baseline, to which the cases that it lacks are added."""
    saved: dict[str, Results] = {}
    if how.baseline.exists():
        stored = json.loads(how.baseline.read_text())
        if stored.get("version") != BASELINE_VERSION:
            sys.exit(f"{how.baseline} is not a baseline of version {BASELINE_VERSION}")
        saved = stored["results"]
    if missing := [case for case in cases if case.name not in saved]:
        saved |= {name: outcome.results for name, outcome in run_all(missing, [], how).items()}
        how.baseline.parent.mkdir(parents=True, exist_ok=True)
        how.baseline.write_text(json.dumps({"version": BASELINE_VERSION, "results": saved}, indent=1))
    return saved


def differences(bare: Results, checked: Results) -> list[str]:
    changed = [test for test in {**checked, **bare} if bare.get(test) != checked.get(test)]
    return [f"{test}: {bare.get(test, 'absent')} -> {checked.get(test, 'absent')}" for test in changed]


def abridged(items: Sequence[str], most: int = 3) -> str:
    return "; ".join(items[:most]) + (f"; and {len(items) - most} more" if len(items) > most else "")


def list_findings(outcomes: dict[str, Outcome]) -> Iterable[str]:
    """A line for each kind of finding, and beneath it one for each case that has it."""
    by_kind: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, outcome in outcomes.items():
        for finding in outcome.findings:
            by_kind[finding["kind"]][name].append(finding["message"])
    for kind, cases in sorted(by_kind.items()):
        yield f"{kind}: {sum(map(len, cases.values()))} findings in {len(cases)} cases"
        yield from (f"  {name}: {abridged(messages, 1)}" for name, messages in cases.items())


def report(bare: dict[str, Results], outcomes: dict[str, Outcome]) -> bool:
    """Prints the comparison, and tells whether all is as in the bare run with nothing handed back."""
    changed = {name: differences(bare[name], outcome.results) for name, outcome in outcomes.items()}
    changed = {name: changes for name, changes in changed.items() if changes}
    for line in list_findings(outcomes):
        print(line)
    for name, changes in changed.items():
        print(f"differs: {name}: {abridged(changes)}")
    passing = [outcome for name, outcome in outcomes.items() if Outcome(bare[name], "").passes]
    kept = sum(outcome.passes and not outcome.handed_back for outcome in passing)
    tests = sum(len(bare[name]) for name in outcomes)
    handed_back = sum(outcome.handed_back for outcome in outcomes.values())
    on_engine = sum(outcome.engine_launches for outcome in outcomes.values())
    print(f"{len(outcomes)} cases with {tests} results; {len(changed)} cases differ from the bare run")
    print(f"{kept} of the {len(passing)} cases that pass bare pass under clgdb with no launch handed back")
    print(f"{on_engine} launches ran on the engine; {handed_back} were handed back to the device")
    return not changed and not handed_back


def parse_arguments(suite: str, description: str | None) -> argparse.Namespace:
    folder = ROOT / "target" / "suites" / suite
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--filter", type=re.compile, default="", metavar="REGEX", help="run only the cases that match")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="cases to run at once")
    add("--timeout", type=float, default=900, metavar="SECONDS", help="the limit for one case")
    add("--baseline", type=Path, default=folder / "bare.json", metavar="FILE", help="saved bare results")
    add("--output", type=Path, default=folder, metavar="DIR", help="the folder for logs and findings")
    add("--clgdb", type=Path, default=ROOT / "target/release/clgdb", metavar="PROGRAM")
    add("options", nargs="*", metavar="-- OPTION", help="options of `clgdb run`")
    how = parser.parse_args()
    if not how.clgdb.is_file():
        parser.error(f"{how.clgdb} is missing; run `cargo build --release`")
    if how.jobs < 1:
        parser.error("--jobs must be at least 1")
    return how


def main(suite: str, description: str | None, list_cases: Callable[[], Iterable[Case]]) -> None:
    how = parse_arguments(suite, description)
    cases = sorted((case for case in list_cases() if how.filter.search(case.name)), key=lambda c: c.name)
    if not cases:
        sys.exit(f"no case matches '{how.filter.pattern}'")
    bare = bare_results(cases, how)
    outcomes = run_all(cases, [str(how.clgdb.resolve()), "run", *how.options], how)
    findings = ({"case": name, **f} for name, outcome in outcomes.items() for f in outcome.findings)
    (how.output / "findings.jsonl").write_text("".join(f"{json.dumps(finding)}\n" for finding in findings))
    is_same = report(bare, outcomes)
    print(f"logs and findings.jsonl are in {how.output}")
    sys.exit(0 if is_same else 1)
