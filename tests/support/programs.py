"""Builds the C and C++ programs that tests run, and finds marked lines in their sources."""

import fcntl
import hashlib
import subprocess
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"
PROGRAMS = ROOT / "tests" / "programs"


def marked_lines(source: str | Path, marker: str = "<-- here") -> list[int]:
    """The numbers of the lines of `source` that hold `marker`."""
    lines = Path(source).read_bytes().split(b"\n")
    return [number for number, line in enumerate(lines, 1) if marker.encode() in line]


def marked_line(source: str | Path, marker: str = "<-- here") -> int:
    lines = marked_lines(source, marker)
    assert len(lines) == 1, f"{source} has `{marker}` on lines {lines}"
    return lines[0]


class Builder:
    """Builds each program once a session, also when several pytest workers ask for it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(
        self,
        source: str | Path,
        *flags: str,
        libraries: Sequence[str] = ("-lOpenCL",),
        name: str | None = None,
    ) -> Path:
        """The program made from `source`, a path that is absolute or starts at the repository's root."""
        source = ROOT / source
        compiler = "cc" if source.suffix == ".c" else "c++"
        command = [compiler, "-g", "-O0", "-pthread", f"-I{CASES}", str(source), *flags, *libraries, "-lm"]
        program = self._folder_for(repr(command)) / (name or source.stem)
        with open(program.parent / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                built = subprocess.run([*command, "-o", program], capture_output=True, text=True)
                assert built.returncode == 0, built.stderr
        return program

    def text(self, text: str, *flags: str, name: str = "program.c", **options: Any) -> Path:
        """The program made from `text`. Its source is `program.with_suffix(".c")`, or as `name` ends."""
        folder = self._folder_for(repr((text, flags, name, options)))
        source = folder / name
        with open(folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not source.exists():
                source.write_text(textwrap.dedent(text).lstrip("\n"))
                source.with_suffix("").hardlink_to(self(source, *flags, **options))
        return source.with_suffix("")

    def _folder_for(self, key: str) -> Path:
        folder = self.folder / hashlib.sha256(key.encode()).hexdigest()[:12]
        folder.mkdir(parents=True, exist_ok=True)
        return folder
