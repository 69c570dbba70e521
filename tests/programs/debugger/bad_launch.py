"""A PyOpenCL program with one launch that fails."""

import numpy
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
numbers = cl.Buffer(context, flags, hostbuf=numpy.arange(100, dtype=numpy.int32))
program = cl.Program(context, "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }").build()
try:
    program.twice(queue, (100,), (32,), numbers)  # fails
except cl.Error as error:
    print("caught", error.code)
