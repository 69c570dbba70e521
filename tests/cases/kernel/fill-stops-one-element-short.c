// A write and a fill leave the last element of a buffer unwritten. A copy hands it on to the kernel's input.
// expect: uninitialized
// message: computed from in[15], uninitialised memory in buffer#2
#include "case.h"

static const char *source =
    "__kernel void scale(__global const int *in, __global int *out)\n"
    "{\n"
    "    out[get_global_id(0)] = 2 * in[get_global_id(0)]; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "scale");

    cl_int values[8] = {1, 2, 3, 4, 5, 6, 7, 8}, zero = 0;
    cl_mem staging = case_buffer(&e, CL_MEM_READ_WRITE, 64, NULL), in = case_buffer(&e, CL_MEM_READ_ONLY, 64, NULL);
    cl_mem out = case_buffer(&e, CL_MEM_WRITE_ONLY, 64, NULL);
    CHECK(clEnqueueWriteBuffer(e.queue, staging, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    CHECK(clEnqueueFillBuffer(e.queue, staging, &zero, sizeof zero, 32, 7 * sizeof zero, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(e.queue, staging, in, 0, 0, 64, 0, NULL, NULL));

    size_t global = 16, local = 8;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clReleaseMemObject(staging));
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
