// All work-items store the same value in one place, which is a finding only on request.
// expect: data-race
// options: --same-value-races
#include "case.h"

static const char *source =
    "__kernel void flag(__global const int *in, __global int *found)\n"
    "{\n"
    "    if (in[get_global_id(0)] == 0)\n"
    "        *found = 1; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "flag");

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
