"""Loads clgdb into a debugger: `gdb -x clgdb.py ./app`, or `command script import clgdb.py` in LLDB.

A copy of this file works anywhere, once the `clgdb` program is on PATH.
"""


def _clgdb_load(script: str) -> None:
    # gdb runs this file in the user's own namespace, so everything stays inside this function.
    import importlib.util
    import os
    import sys
    from pathlib import Path

    def find_package() -> Path:
        beside = Path(script).resolve().parent / "python" / "clgdb"
        if beside.is_dir():
            return beside
        import shutil
        import subprocess

        if not shutil.which("clgdb"):
            raise ImportError(f"{script} is a copy, and works only with the clgdb program on PATH")

        def path_of(part: str) -> Path:
            told = subprocess.run(["clgdb", "path", part], capture_output=True, check=False)
            if told.returncode != 0:
                raise ImportError(os.fsdecode(told.stderr).strip().removeprefix("clgdb: "))
            return Path(os.fsdecode(told.stdout).rstrip("\n"))

        os.environ.setdefault("_CLGDB_BUILD", str(path_of("library").parent))
        return path_of("gdb").parent / "python" / "clgdb"

    def import_package() -> None:
        # In LLDB this script is itself the module `clgdb`. The package takes its place.
        spec = importlib.util.spec_from_file_location("clgdb", find_package() / "__init__.py")
        assert spec and spec.loader
        package = sys.modules["clgdb"] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(package)
        except ImportError:
            del package.__path__
            raise

    try:
        if sys.version_info < (3, 10):  # noqa: UP036
            raise ImportError(
                f"it needs Python 3.10 or later, and this debugger has {sys.version.split()[0]}"
            )
        if not hasattr(sys.modules.get("clgdb"), "__path__"):
            import_package()
    except ImportError as error:
        print(f"clgdb cannot start: {error}", file=sys.stderr if "_gdb" in sys.modules else sys.__stderr__)
        return
    if "_gdb" in sys.modules:
        importlib.import_module("clgdb._gdb").install()
    elif "lldb" in sys.modules:
        for module in (globals(), vars(sys.modules["clgdb"])):
            module["__lldb_init_module"] = importlib.import_module("clgdb._lldb").install


_clgdb_load(__file__)
del _clgdb_load
