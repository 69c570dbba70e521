// Correct: the kernel gets a cl_mem that holds a copy of the host's array.
// expect: none
#include "case.h"

int main(void)
{
    case_env e = case_open();
    case_build(&e, "kernel void clear(global int *v) { v[0] = 0; }", "clear");
    int *values = calloc(16, sizeof *values);
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, 16 * sizeof *values, values);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof(cl_mem), &buffer));
    CHECK(clReleaseMemObject(buffer));
    free(values);
    return case_close(&e, 0);
}
