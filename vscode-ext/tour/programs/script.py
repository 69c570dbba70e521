"""A failing call and a kernel that hangs, through PyOpenCL."""

import contextlib
import pathlib

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, pathlib.Path("script.cl").read_text()).build()
flag = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=bytes(8))
hang = program.hang
with contextlib.suppress(cl.Error):
    hang(queue, (8,), (3,), flag)
hang(queue, (1,), None, flag)
queue.finish()
