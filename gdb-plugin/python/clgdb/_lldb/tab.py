"""Tab after `cl`, at LLDB's prompt.

LLDB completes no arguments of a script's command, unless it may also parse them, which loses the quotes of
an expression. So the key is bound in its line editor, libedit, and handed back to LLDB on all other lines.
"""

import os
import re
import shutil
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, c_int, c_ubyte, c_void_p, c_wchar, c_wchar_p, sizeof, wstring_at

from .library import liblldb, redirect

_EL_BIND, _EL_ADDFN = 4, 9
_CC_NORM, _CC_REFRESH, _CC_REDISPLAY, _CC_REFRESH_BEEP = 0, 4, 8, 9
_LLDBS_KEYS = "\x18\t"
"""Ctrl-X Tab, which LLDB's own completion moves to."""
_MOST_LISTED = 120

_ReadLine = CFUNCTYPE(c_void_p, c_void_p, c_void_p)
_End = CFUNCTYPE(None, c_void_p)
_OnKey = CFUNCTYPE(c_ubyte, c_void_p, c_int)
_LineInfo = CFUNCTYPE(POINTER(c_void_p), c_void_p)
_Text = CFUNCTYPE(c_int, c_void_p, c_wchar_p)


class Tab:
    def __init__(self, complete: Callable[[str], list[str]], say: Callable[[str], None]) -> None:
        self._complete, self._say = complete, say
        self._editors: set[int] = set()
        """Those in which the key is bound. libedit has room for only so many functions."""
        self._name, self._on_key = c_wchar_p("clgdb-complete"), _OnKey(self._on_tab)
        self._replacements = {"el_wgets": _ReadLine(self._read_line), "el_end": _End(self._end)}
        # Then `cl complete` remains.
        with suppress(OSError):
            redirect(self._replacements)

    def _read_line(self, editor: int, count: int) -> int | None:
        if editor not in self._editors:
            self._editors.add(editor)
            configure = liblldb().el_wset
            configure(c_void_p(editor), _EL_ADDFN, self._name, self._name, self._on_key)
            configure(c_void_p(editor), _EL_BIND, _LLDBS_KEYS, "lldb-complete", None)
            configure(c_void_p(editor), _EL_BIND, "\t", self._name, None)
        line: int | None = _ReadLine(("el_wgets", liblldb()))(editor, count)
        return line

    def _end(self, editor: int) -> None:
        self._editors.discard(editor)
        _End(("el_end", liblldb()))(editor)

    def _on_tab(self, editor: int, _: int) -> int:
        start, cursor = _LineInfo(("el_wline", liblldb()))(editor)[:2]
        typed = re.fullmatch(r"\s*cl\s+(\S+\s.*)", wstring_at(start, (cursor - start) // sizeof(c_wchar)))
        if not typed:
            _Text(("el_wpush", liblldb()))(editor, _LLDBS_KEYS)
            return _CC_NORM
        try:
            words = sorted(set(self._complete(typed[1])))
        except Exception:
            traceback.print_exc(file=sys.__stderr__)
            return _CC_REDISPLAY
        common = os.path.commonprefix(words) + (" " if len(words) == 1 else "")  # noqa: RUF071
        if addition := common[len(re.split(r"\s", typed[1])[-1]) :]:
            _Text(("el_winsertstr", liblldb()))(editor, addition)
            return _CC_REFRESH
        if not words:
            return _CC_REFRESH_BEEP
        self._say("\n" + _in_columns(words))
        return _CC_REDISPLAY


def _in_columns(words: list[str]) -> str:
    shown = words[:_MOST_LISTED]
    width = max(map(len, shown)) + 2
    count = max(shutil.get_terminal_size().columns // width, 1)
    rows = [
        "".join(word.ljust(width) for word in shown[at : at + count]) for at in range(0, len(shown), count)
    ]
    more = [f"and {len(words) - len(shown)} more"] if shown != words else []
    return "\n".join([row.rstrip() for row in rows] + more)
