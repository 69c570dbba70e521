"""Tells the application's threads, which hold still during a read, from those that the read needs."""

import re
from collections.abc import Sequence

_RUNTIME = re.compile(r"/(libc|libpthread|libstdc\+\+|libc\+\+|libgcc_s|ld-linux[^/]*)[.-][^/]*$")
_DRIVER = re.compile(
    r"/lib[^/]*(clgdb|opencl|pocl|oclgrind|nvidia|cuda\.|amdocl|hsa|igdrcl|intelocl|cpu_device|tbb|mali)[^/]*$",
    re.IGNORECASE,
)
_SYSTEM_FOLDERS = ("/usr/lib", "/lib", "/opt/")


def is_applications(binaries: Sequence[str | None], program: str) -> bool:
    """`binaries` are the files of a thread's frames, innermost first."""
    known = [binary for binary in binaries if binary]
    own = [binary for binary in known if not _RUNTIME.search(binary)]
    if not own:
        return False
    if "clgdb" in own[-1].rpartition("/")[2]:
        return False
    return not _DRIVER.search(own[-1]) and (program in own or not own[-1].startswith(_SYSTEM_FOLDERS))
