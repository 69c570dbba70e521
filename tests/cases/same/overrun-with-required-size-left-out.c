// The kernel requires groups of 4, and the call leaves the local size out, as newer drivers allow.
// The last work-item writes one element past the end.
// expect: out-of-bounds
// driver: intel
#include "case.h"

static const char *source =
    "kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fill(global int *out)\n"
    "{\n"
    "    out[get_global_id(0) + (get_local_size(0) == 4)] = 7; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "fill");
    size_t global = 8;
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, global * sizeof(cl_int), NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
