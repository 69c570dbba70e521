"""Saves every buffer at the first OpenCL error.

In gdb: `source dump_on_error.py`. In LLDB: `command script import dump_on_error.py`.
"""

import clgdb


@clgdb.on_error()
def dump(error: clgdb.Failure) -> bool:
    print(f"{error.call} failed with {error.name} at {error.location}")
    for buffer in clgdb.buffers():
        buffer.save(f"{buffer.id}.npy")
        print(f"saved {buffer.id}.npy")
    clgdb.remove_hook(dump)
    return True
