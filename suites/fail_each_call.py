#!/usr/bin/env python3
"""Has the driver fail each call in turn, clgdb's own included, under a correct program on PoCL.

The program must get right results or an error, clgdb must name the call, and nothing may be blamed on the
program. Each call fails once alone, and once with all that follow it.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import every_object
from comparison import Finding, read_findings

OUT_OF_RESOURCES = -5
PATIENCE = 30


@dataclass
class Run:
    status: int | None
    """`None` after a hang."""
    stdout: str
    stderr: str
    findings: list[Finding]


class Bench:
    def __init__(self, clgdb: Path, folder: Path) -> None:
        self.driver = every_object.build_failing_driver(folder)
        self.clgdb, self.folder, self.program = clgdb, folder, every_object.build_program(folder)

    def run(self, mode: str, failure: str) -> Run:
        command = [str(self.clgdb), "run", *every_object.MODES[mode], "--report=r", "--error-exitcode=0"]
        env = os.environ | self.driver | {"FAIL_CALL": failure}
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            with subprocess.Popen(
                [*command, self.program],
                cwd=folder,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            ) as process:
                try:
                    output, status = process.communicate(timeout=PATIENCE), process.poll()
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    output, status = process.communicate(), None
            return Run(status, *output, read_findings(Path(folder) / "r"))

    def calls(self, mode: str) -> list[str]:
        """Each call's function and caller."""
        run = self.run(mode, "list")
        if (run.status, run.stdout, run.findings) != (0, "ok\n", []):
            sys.exit(f"{mode}: the program fails with a sound driver:\n{run.stdout}{run.stderr}")
        return re.findall(r"driver: call \d+ is (.*)", run.stderr)


def complaints(run: Run, is_lasting: bool) -> Iterator[str]:
    gave_up = is_lasting and (run.status, run.stdout) == (2, "")
    if (run.status, run.stdout) != (0, "ok\n") and not gave_up:
        yield "it hangs" if run.status is None else f"it ends with {run.status}: {run.stdout.strip()}"
    if "internal error" in run.stderr:
        yield "clgdb has an internal error"
    for finding in run.findings:
        is_true = finding["kind"] == "api-error" and finding["code"] == OUT_OF_RESOURCES
        if not is_true and finding["kind"] != "unsupported" and not (gave_up and finding["kind"] == "leak"):
            yield f"a false finding: {finding['message']}"
    for function in re.findall(r"driver: (\w+) fails", run.stderr):
        if not is_lasting and not set(re.findall(r"program: (\w+) gave", run.stderr)) <= {function}:
            yield f"the program gets the error of clgdb's {function}"
        # When the program's own creation fails, clgdb lets go of what it holds back, and tries again.
        if "Create" not in function and not re.search(
            f"own {function} with|failed with CL_OUT_OF_RESOURCES", run.stderr
        ):
            yield f"nothing tells of {function}"


def main() -> None:
    parser = every_object.new_parser(__doc__, list(every_object.MODES))
    parser.add_argument(
        "--sample", type=int, metavar="N", help="fail only one call from every Nth place in clgdb"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N", help="runs at once")
    how = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as folder, ThreadPoolExecutor(how.jobs) as pool:
        bench, seen = Bench(how.clgdb, Path(folder)), set()
        chosen = []
        for mode in how.modes:
            for number, call in enumerate(bench.calls(mode), 1):
                if not how.sample or call not in seen:
                    chosen.append((mode, number))
                seen.add(call)
        trials = [(mode, f"{number}{more}") for mode, number in chosen[:: how.sample] for more in ("", "+")]

        def is_sound(trial: tuple[str, str]) -> bool:
            run = bench.run(*trial)
            faults = list(complaints(run, is_lasting="+" in trial[1]))
            if faults:
                print(f"== {trial[0]}, FAIL_CALL={trial[1]}: {'; '.join(faults)}\n{run.stderr}", flush=True)
            return not faults

        sound = sum(pool.map(is_sound, trials))
    print(f"{sound} of {len(trials)} runs are sound")
    sys.exit(sound != len(trials))


if __name__ == "__main__":
    main()
