// The host only reads the results, so it made their buffer read-only. The flag speaks of kernels.
// expect: access-flags
// message: but buffer#2 is CL_MEM_READ_ONLY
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

    cl_int values[16] = {0};
    cl_mem in = case_buffer(&e, CL_MEM_READ_ONLY, sizeof values, values);
    cl_mem out = case_buffer(&e, CL_MEM_READ_ONLY, sizeof values, NULL);

    size_t global = 16, local = 8;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
