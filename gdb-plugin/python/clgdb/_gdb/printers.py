"""Shows handles and the C++ bindings' objects by clgdb's names for them."""

import re

import gdb

from .. import _handles
from .._plugin import Plugin
from .values import wrapped_handle


class _Text:
    """It has no `children`, since IDEs would then show only `{...}`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def to_string(self) -> str:
        return self._text


class _Printer:
    name = "clgdb"
    enabled = True

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin

    def __call__(self, value: gdb.Value) -> _Text | None:
        try:
            handle = _plain_handle(value) or wrapped_handle(value)
        except gdb.error:
            return None
        text = _handles.describe(self._plugin.inspector, handle) if handle else None
        return _Text(text) if text else None


def _plain_handle(value: gdb.Value) -> int | None:
    kind = value.type.strip_typedefs()
    is_handle = kind.code == gdb.TYPE_CODE_PTR and re.fullmatch(_handles.STRUCTS, kind.target().name or "")
    return int(value) if is_handle else None


def install(plugin: Plugin) -> None:
    gdb.pretty_printers.append(_Printer(plugin))
