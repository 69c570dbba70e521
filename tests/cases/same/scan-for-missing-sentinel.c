// The list lacks its closing -1, so the scan runs past the end of the buffer.
// If reads out of bounds give 0, the loop never ends.
// expect: out-of-bounds
// options: --on engine
// message: was given up
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void measure(__global const int *list, __global long *length)\n"
    "{\n"
    "    long i = 0;\n"
    "    while (list[i] != -1) /* <-- here */\n"
    "        i++;\n"
    "    *length = i;\n"
    "}\n";

enum { N = 64 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "measure");
    cl_int v[N];
    for (int i = 0; i < N; i++)
        v[i] = i;
    cl_long length = 0;
    cl_mem list = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof length, &length);
    size_t global = 1;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof list, &list));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof length, &length, 0, NULL, NULL));
    CHECK(clReleaseMemObject(list));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, length != N - 1);
}
