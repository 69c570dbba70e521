"""Reaches into liblldb, for the two things that its Python interface lacks."""

import ctypes
import functools
import itertools
import os
import re
import struct
from pathlib import Path

_RTLD_DI_LINKMAP = 2
_DT_PLTRELSZ, _DT_STRTAB, _DT_SYMTAB, _DT_RELA, _DT_RELASZ, _DT_JMPREL = 2, 5, 6, 7, 8, 23
_DT_RELACOUNT = 0x6FFFFFF9
_ENTRY_SIZE = 24
"""Of a relocation, and of a symbol."""


@functools.cache
def liblldb() -> ctypes.CDLL:
    """It also gives the functions of the libraries that it uses."""
    loaded = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return ctypes.CDLL(re.findall(r"/.*/liblldb[^/\n]*\.so[.\w]*", loaded)[0])


def redirect(replacements: dict[str, "ctypes._CFunctionType"]) -> None:
    """Has liblldb call these in place of the functions that it imports by those names, if it does."""
    link_map = ctypes.POINTER(ctypes.c_uint64)()
    ctypes.CDLL(None).dlinfo(ctypes.c_void_p(liblldb()._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    base, entries, tags = link_map[0], ctypes.cast(link_map[2], ctypes.POINTER(ctypes.c_uint64)), {}
    for at in itertools.takewhile(lambda at: entries[at], itertools.count(0, 2)):
        tags[entries[at]] = entries[at + 1]
    nameless = tags.get(_DT_RELACOUNT, 0) * _ENTRY_SIZE
    relocations = ctypes.string_at(tags[_DT_RELA] + nameless, tags[_DT_RELASZ] - nameless)
    relocations += ctypes.string_at(tags.get(_DT_JMPREL, 0), tags.get(_DT_PLTRELSZ, 0))
    # The table of imports is read-only, which does not bind this file.
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        for slot, _, symbol, _ in struct.iter_unpack("QIIq", relocations):
            name = ctypes.c_uint32.from_address(tags[_DT_SYMTAB] + symbol * _ENTRY_SIZE).value
            if replacement := replacements.get(ctypes.string_at(tags[_DT_STRTAB] + name).decode()):
                os.pwrite(memory.fileno(), bytes(replacement), base + slot)
