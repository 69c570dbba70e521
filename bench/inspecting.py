"""Times the `cl` commands on a buffer of 256 MiB and on 100,000 objects, in gdb and in LLDB.

Run `python3 bench/inspecting.py [gdb] [lldb]` after `cargo build --release`, on a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "gdb-plugin" / "python"))
os.environ.setdefault("_CLGDB_BUILD", str(ROOT / "target" / "release"))

import clgdb  # noqa: E402

REPEATS = 3
COMMANDS_AT_EACH_STOP = [
    [
        "cl stats buffer#1 as float",
        "cl stats buffer#1 as uchar",
        "cl find buffer#1 as float nan",
        "cl read buffer#1 as float 50000000..50000256",
    ],
    ["cl info objects", "cl info objects 99000..99050", "cl info buffer#100000"],
]


def fastest(session: clgdb.Session, command: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        session.execute(command)
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def measure(program: Path, debugger: Literal["gdb", "lldb"]) -> None:
    with clgdb.launch([program], debugger=debugger) as session:
        session.break_at("ready")
        for go_on, commands in zip((session.run, session.resume), COMMANDS_AT_EACH_STOP, strict=True):
            go_on()
            for command in commands:
                print(f"{debugger:5} {fastest(session, command):6.3f} s  {command}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "inspecting"
        subprocess.run(["cc", "-g", ROOT / "bench" / "inspecting.c", "-lOpenCL", "-o", program], check=True)
        for name in sys.argv[1:] or ("gdb", "lldb"):
            measure(program, "lldb" if name == "lldb" else "gdb")


if __name__ == "__main__":
    main()
