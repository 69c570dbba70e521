// The kernel is right for two buffers. Given the same one twice, it reads what a neighbour writes.
// expect: data-race
// message: work-item 1 reads in[0] while work-item 0 writes it
#include "case.h"

static const char *source =
    "__kernel void shift(__global const int *in, __global int *out)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    out[i] = (i > 0 ? in[i - 1] : 0) + 1; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "shift");

    cl_int values[16] = {0};
    cl_mem both = case_buffer(&e, CL_MEM_READ_WRITE, sizeof values, values);

    size_t global = 16, local = 8;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof both, &both));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof both, &both));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clReleaseMemObject(both));
    return case_close(&e, 0);
}
