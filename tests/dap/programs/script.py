"""Runs kernels through PyOpenCL. Its argument names a fault to make."""

import sys

import pyopencl as cl

context = cl.create_some_context(interactive=False)  # host
queue = cl.CommandQueue(context)
SOURCE = """
kernel void fill(global int *out)
{
    out[get_global_id(0)] = 1; // kernel
}
kernel void hang(global volatile int *out)
{
    while (out[0] != 77)
        out[1]++;
}
"""
program = cl.Program(context, SOURCE).build()
out = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)


def launch(size: int) -> None:
    program.fill(queue, (8,), (size,), out)  # fails


launch(3 if "error" in sys.argv else 4)  # calls
if "hang" in sys.argv:
    queue.finish()
    print("hanging", flush=True)
    program.hang(queue, (1,), None, out)
queue.finish()
