// An empty bin's mean is 0 / 0. The check for NaN is on only on request.
// expect: nan
// options: --check all,nan
// message: 0.0 / 0.0 gives NaN
#include "case.h"

static const char *source =
    "__kernel void means(__global const int *counts, __global float *out)\n"
    "{\n"
    "    float count = counts[get_global_id(0)];\n"
    "    out[get_global_id(0)] = 3 * count / count; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "means");

    cl_int values[16] = {0};
    cl_mem in = case_buffer(&e, CL_MEM_READ_ONLY, sizeof values, values);
    cl_mem out = case_buffer(&e, CL_MEM_WRITE_ONLY, sizeof values, NULL);

    size_t global = 16, local = 8;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
