// Correct: each work-item reads its neighbour's input, and writes another buffer.
// expect: none
#include "case.h"

static const char *source =
    "__kernel void shift(__global const int *in, __global int *out)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    out[i] = (i > 0 ? in[i - 1] : 0) + 1;\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "shift");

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
