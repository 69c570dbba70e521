#!/usr/bin/env python3
"""Runs the kernels that test clgdb's checks under Oclgrind, and lists where it answers otherwise.

clgdb finds each planted fault, and nothing in a correct kernel: `cargo test --test checks` shows that.
"""

import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[1] / "core" / "engine" / "tests" / "kernels"
# The launch that case.h describes.
LAUNCH = """64 1 1
16 1 1
<size=256 int ro range=0:1:63>
<size=256 int fill=0>
<size=256 int noinit>
<size=256 int wo noinit>
<size=64>
<size=4 int fill=64>
"""


def complaint(folder: Path, file: Path, kernel: str, faulty: bool) -> str:
    """The first line of Oclgrind's first report, or nothing."""
    (folder / "case.sim").write_text(f"{file.name}\n{kernel}\n{LAUNCH}")
    options = ["--data-races", "--uninitialized", "--build-options", f"-w -I. -DFAULTY={int(faulty)}"]
    try:
        done = subprocess.run(
            ["oclgrind-kernel", *options, "case.sim"],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=20,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "(hangs)"
    lines = [line for line in done.stderr.splitlines() if line and not line.endswith(" generated.")]
    return "(crashes)" if done.returncode else "".join(lines[:1])


def main() -> None:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(KERNELS, Path(name, "kernels")))
        for file in sorted(folder.glob("*.cl")):
            for kernel in re.findall(r"^KERNEL\((\w+)\)", file.read_text(), re.MULTILINE):
                counts["correct kernels"] += 1
                if alarm := complaint(folder, file, kernel, faulty=False):
                    counts["of them with a report or a crash"] += 1
                    print(f"false alarm  {file.stem}/{kernel}: {alarm}", flush=True)
                if file.stem != "none":
                    counts["planted faults"] += 1
                    if (report := complaint(folder, file, kernel, faulty=True))[:1] in ("", "("):
                        counts["of them not reported"] += 1
                        print(f"missed       {file.stem}/{kernel} {report}", flush=True)
    for label in (
        "planted faults",
        "of them not reported",
        "correct kernels",
        "of them with a report or a crash",
    ):
        print(f"{counts[label]:4} {label}")


if __name__ == "__main__":
    main()
