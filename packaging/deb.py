"""Builds the Debian package. Usage: deb.py FOLDER"""

import gzip
import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import layout

HOME = "usr/lib/clgdb"
LINKS = {
    "usr/bin/clgdb": "../lib/clgdb/clgdb",
    "usr/include/clgdb_pool.h": "../lib/clgdb/clgdb_pool.h",
    "usr/lib/python3/dist-packages/clgdb": "../../clgdb/python/clgdb",
}
GENERATED = {
    "usr/share/man/man1/clgdb.1.gz": ["man"],
    "usr/share/bash-completion/completions/clgdb": ["completions", "bash"],
    "usr/share/zsh/vendor-completions/_clgdb": ["completions", "zsh"],
    "usr/share/fish/vendor_completions.d/clgdb.fish": ["completions", "fish"],
}
MANUAL = "usr/share/doc/clgdb"
OVERRIDES = """\
# The symbols name clgdb's own frames in a backtrace. There is no debug information.
clgdb: unstripped-binary-or-object
"""
CONTROL = """\
Package: clgdb
Version: {version}
Architecture: amd64
Section: devel
Priority: optional
Maintainer: The clgdb contributors
Installed-Size: {size}
Depends: libc6 (>= {libc}), libgcc-s1, gdb (>= 12), {clangs} | clang (>= 1:15)
Recommends: ocl-icd-libopencl1 | libopencl1, {translators}
Suggests: pocl-opencl-icd | opencl-icd, lldb (>= 1:15) | lldb-15, python3 (>= 3.10)
Description: debugger and checker for OpenCL programs
 Stops on OpenCL errors, shows buffers, steps work-items, and finds memory
 faults and data races, on any vendor's driver and with no rebuild.
"""
BEFORE_REMOVAL = f"""\
#!/bin/sh
# A debugger that root runs leaves compiled Python files, of which dpkg does not know.
set -e
find /{HOME} -name __pycache__ -prune -exec rm -r {{}} +
"""


def output(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, capture_output=True).stdout


def fill(tree: Path) -> None:
    def place(name: str) -> Path:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        return tree / name

    for file, name in layout.build().items():
        shutil.copy(file, place(f"{HOME}/{name}"))
    for name, target in LINKS.items():
        place(name).symlink_to(target)
    for name, arguments in GENERATED.items():
        text = output(tree / HOME / "clgdb", *arguments)
        place(name).write_bytes(gzip.compress(text, mtime=0) if name.endswith(".gz") else text)
    for name in ["docs", "examples"]:
        shutil.copytree(layout.ROOT / name, place(f"{MANUAL}/{name}"), ignore=lambda *_: ["__pycache__"])
    shutil.copy(layout.ROOT / "README.md", place(f"{MANUAL}/README.md"))
    shutil.copy(layout.ROOT / "LICENSE-MIT", place(f"{MANUAL}/copyright"))
    place("usr/share/lintian/overrides/clgdb").write_text(OVERRIDES)
    libc = output("getconf", "GNU_LIBC_VERSION").split()[1].decode()
    clangs = " | ".join(f"clang-{version}" for version in range(22, 14, -1))
    translators = clangs.replace("clang", "llvm-spirv")
    size = output("du", "--summarize", "--apparent-size", "-k", tree).split()[0].decode()
    files = sorted(file for file in tree.rglob("*") if file.is_file() and not file.is_symlink())
    sums = [f"{hashlib.md5(file.read_bytes()).hexdigest()}  {file.relative_to(tree)}\n" for file in files]
    place("DEBIAN/md5sums").write_text("".join(sums))
    place("DEBIAN/control").write_text(
        CONTROL.format(version=layout.version(), libc=libc, clangs=clangs, translators=translators, size=size)
    )
    place("DEBIAN/prerm").write_text(BEFORE_REMOVAL)
    place("DEBIAN/prerm").chmod(0o755)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder))
        subprocess.run(["chmod", "-R", "u=rwX,go=rX", folder], check=True)
        subprocess.run(
            ["dpkg-deb", "--root-owner-group", "-Zgzip", "--build", folder, sys.argv[1]], check=True
        )


if __name__ == "__main__":
    main()
