// The kernel gets the host's pointer, where it needs a cl_mem.
// expect: invalid-handle
// message: argument 0 (v) of kernel clear
#include "case.h"

int main(void)
{
    case_env e = case_open();
    case_build(&e, "kernel void clear(global int *v) { v[0] = 0; }", "clear");
    int *values = calloc(16, sizeof *values);
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, 16 * sizeof *values, values);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof(cl_mem), &values)); /* <-- here */
    CHECK(clReleaseMemObject(buffer));
    free(values);
    return case_close(&e, 0);
}
