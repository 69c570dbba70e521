"""Calls a function of the library without disturbing the program."""

import gdb

from .._backend import Backend


def call(backend: Backend, function: int, timeout_ms: int) -> int:
    word = gdb.selected_inferior().architecture().integer_type(64, False)
    return int(gdb.Value(function).cast(word.pointer()).cast(_function_pointer())())


def _function_pointer() -> gdb.Type:
    return gdb.parse_and_eval("(unsigned long (*)(void)) 0").type
