"""Finds the compiled part of the package, which plain `cargo build` leaves in the target folder."""

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

PLUGIN_FOLDER = Path(__file__).resolve().parents[2]
VARIABLE = "_CLGDB_BUILD"
"""The folder of the build to use. `clgdb gdb` and `clgdb lldb` name their own."""

_FILE_NAME = "libclgdb_python.so"
_MODULE_NAME = "clgdb._native"


def find_native_module() -> Path:
    if chosen := os.environ.get(VARIABLE):
        folders = [Path(chosen)]
    else:
        target = PLUGIN_FOLDER.parent / os.environ.get("CARGO_TARGET_DIR", "target")
        folders = [PLUGIN_FOLDER, target / "release", target / "debug"]
    built = [folder for folder in folders if (folder / _FILE_NAME).is_file()]
    if not built:
        raise ImportError(f"it is not built yet; run `cargo build --release` in {PLUGIN_FOLDER.parent}")
    return max(built, key=_time_built) / _FILE_NAME


def _time_built(folder: Path) -> float:
    return max(file.stat().st_mtime for file in folder.glob("libclgdb_*.so"))


def load_native_module() -> None:
    loader = importlib.machinery.ExtensionFileLoader(_MODULE_NAME, str(find_native_module()))
    spec = importlib.util.spec_from_loader(_MODULE_NAME, loader)
    assert spec
    module = sys.modules[_MODULE_NAME] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
