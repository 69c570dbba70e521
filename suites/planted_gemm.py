#!/usr/bin/env python3
"""Runs CLBlast's SGEMM as it is, and with an overrun and a race planted in a copy of the library.

Example: suites/planted_gemm.py --driver pocl --size 200 -- --on device
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import comparison

from support.drivers import DRIVER_NAMES
from support.programs import ROOT, Builder
from support.running import Clgdb, Result

# The library holds its kernels as text. For each kind: a function, and the first text in it to replace.
FAULTS = {
    "out-of-bounds": (b"void StoreResultsChecked(", b"(idn + _ni) < kSizeN", b"(idn + _ni) <=kSizeN"),
    "data-race": (b"void XgemmDirect(", b"barrier(CLK_LOCAL_MEM_FENCE);", b""),
}


def planted(library: bytes, function: bytes, old: bytes, new: bytes) -> bytes:
    start = library.index(function)
    return library[:start] + library[start:].replace(old, new.ljust(len(old)), 1)


def show(label: str, result: Result) -> None:
    ending = re.findall(r"^(?:product|clgdb): .*", result.stderr, re.MULTILINE)
    print(f"{label}: status {result.status}", *ending, *(it["message"] for it in result.faults), sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--driver", default="pocl", help=f"{', '.join(DRIVER_NAMES)}, or an ICD library's path")
    add(
        "--size", type=int, default=200, help="small and odd enough for CLBlast's direct kernel and its edges"
    )
    add("--launches", type=int, default=5)
    add("--library", type=Path, help="CLBlast 1.5; by default Debian's, which is installed")
    add("options", nargs="*", help="for clgdb run, after --")
    how = parser.parse_args()
    if not how.library:
        comparison.install(["libclblast-dev"])
    library = how.library or next(Path("/usr/lib").glob("*/libclblast.so.1"))
    with tempfile.TemporaryDirectory(prefix="clgdb-suite-") as name:
        folder = Path(name)
        clgdb, copy = Clgdb(ROOT / "target/release", folder), folder / "libclblast.so.1"
        copy.write_bytes(library.read_bytes())
        libraries = [str(copy), f"-Wl,--disable-new-dtags,-rpath,{folder}", "-lOpenCL"]
        program = Builder(folder)("suites/workloads/clblast_gemm.c", libraries=libraries)

        def check(label: str) -> Result:
            result = clgdb.run(*command, options=how.options, driver=how.driver, timeout=600)
            show(label, result)
            return result

        command = (program, how.size, how.launches)
        bare = clgdb.bare(*command, driver=how.driver)
        show("bare", bare)
        sound = check("as it is")
        passes = [(sound.status, sound.faults, sound.stdout) == (0, [], bare.stdout)]
        for kind, fault in FAULTS.items():
            copy.write_bytes(planted(library.read_bytes(), *fault))
            passes.append(set(check(f"with a planted {kind}").kinds) == {kind})
    print(f"{sum(passes)} of {len(passes)} runs are right")
    sys.exit(not all(passes))


if __name__ == "__main__":
    main()
