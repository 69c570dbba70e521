"""The files of an installed clgdb. They lie in one folder, where each part finds the others."""

import os
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILT = ["clgdb", "clgdb-compile", "libclgdb_intercept.so", "libclgdb_python.so", "libclgdb_virtual.so"]


def version() -> str:
    return str(tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"])


def build() -> dict[Path, str]:
    """Builds clgdb, and gives each file with its place in that folder."""
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    binaries = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
    plugin = ROOT / "gdb-plugin"
    package = [file for file in plugin.glob("python/**/*") if file.suffix in (".py", ".pyi", ".typed")]
    return (
        {binaries / name: name for name in BUILT}
        | {file: str(file.relative_to(plugin)) for file in [plugin / "clgdb.py", *package]}
        | {ROOT / "include/clgdb_pool.h": "clgdb_pool.h"}
    )
