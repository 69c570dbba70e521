"""Copies one of Debian's clangs, its llvm-spirv and all that they need, for a wheel to bring along."""

import re
import shutil
import subprocess
from pathlib import Path

FOLDER = "toolchain"
# Every system has these, and its own copies must be the ones in use.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def licence_of(file: Path) -> Path:
    # dpkg knows some files by their names from before /lib became a link.
    names = [str(file), str(file).removeprefix("/usr")]
    owners = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True).stdout
    if not owners:
        raise RuntimeError(f"no Debian package owns {file}, so its licence is unknown")
    return Path("/usr/share/doc") / owners.split(":")[0] / "copyright"


def find(name: str) -> Path:
    found = shutil.which(name)
    if not found:
        raise RuntimeError(f"{name} is not on PATH")
    return Path(found).resolve()


def copy(name: str, scratch: Path) -> dict[Path, str]:
    """Gives each copy in `scratch` with its place beside clgdb's other parts."""
    clang = find(name)
    programs = {"bin/clang": clang, "bin/llvm-spirv": find(name.replace("clang", "llvm-spirv"))}
    linked = re.findall(r"(\S+) => (/\S+)", output_of("ldd", *programs.values()))
    binaries = programs | {
        f"lib/{library}": Path(file).resolve()
        for library, file in linked
        if not SYSTEM_LIBRARY.match(library)
    }
    resources = Path(output_of(clang, "-print-resource-dir").strip())
    headers = [*resources.glob("include/opencl-c*.h"), *resources.glob("include/*std*.h")]
    licences = {licence_of(file) for file in [*binaries.values(), headers[0].resolve()]}
    # Debian's notices refer to these texts.
    common = {
        name for file in licences for name in re.findall(r"common-licenses/([\w.-]*\w)", file.read_text())
    }
    files = (
        binaries
        | {f"lib/clang/{resources.name}/include/{file.name}": file for file in headers}
        | {f"licences/{file.parent.name}": file for file in licences}
        | {f"licences/common-licenses/{name}": Path("/usr/share/common-licenses") / name for name in common}
    )
    for place, file in files.items():
        (scratch / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, scratch / place)
    for place in binaries:
        output_of("patchelf", "--set-rpath", "$ORIGIN/../lib", scratch / place)
    return {scratch / place: f"{FOLDER}/{place}" for place in files}
