"""Lets a memory pool that is written in Python tell clgdb about its blocks, as `clgdb_pool.h` does for C."""

import ctypes
import functools
import operator
from collections.abc import Callable
from typing import Any


@functools.cache
def _hook() -> Callable[[int, int], None] | None:
    """The function of clgdb's library, if this process runs under clgdb."""
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)
    try:
        return prototype(("clgdb_pool_allocated_v1", ctypes.CDLL(None)))
    except AttributeError:
        return None


def _address(block: Any) -> int:
    for name in ("int_ptr", "svm_ptr"):
        if hasattr(block, name):
            return int(getattr(block, name))
    if isinstance(block, ctypes.c_void_p | ctypes._Pointer):
        return ctypes.cast(block, ctypes.c_void_p).value or 0
    if isinstance(block, int):
        return block
    raise TypeError(
        f"block must be a PyOpenCL object, a ctypes pointer or an int, not {type(block).__name__}"
    )


def pool_allocated(block: Any, size: int) -> None:
    """Says that a pool in this process has handed out `size` bytes of `block`, whose contents are stale.

    `block` is a buffer or a whole SVM allocation. Outside clgdb, this only checks its arguments.
    """
    address, size = _address(block), operator.index(size)
    if size < 0:
        raise ValueError(f"size is {size}, which is negative")
    if hook := _hook():
        hook(address, size)
