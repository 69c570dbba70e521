"""Puts a build of clgdb into the wheel that hatchling makes."""

import os
import runpy
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).resolve().parent


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        files = runpy.run_path(str(HERE / "layout.py"))["build"]() | {HERE / "launcher.py": "__init__.py"}
        if os.environ.get("CLGDB_BUNDLE_CLANG"):
            self._scratch = tempfile.TemporaryDirectory()
            copy = runpy.run_path(str(HERE / "toolchain.py"))["copy"]
            files |= copy(os.environ["CLGDB_BUNDLE_CLANG"], Path(self._scratch.name))
        build_data["force_include"] = {str(file): f"clgdb_home/{place}" for file, place in files.items()}
        build_data["force_include"][str(HERE / "clgdb.pth")] = "clgdb.pth"
        build_data["tag"] = f"cp310-abi3-{sysconfig.get_platform().replace('-', '_')}"
        build_data["pure_python"] = False
