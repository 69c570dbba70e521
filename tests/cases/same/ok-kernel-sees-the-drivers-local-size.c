// Correct: with no local size in the call, the kernel sees the one that the driver chooses.
// expect: none
#include "case.h"

static const char *source =
    "#define TELL if (get_global_id(0) + get_global_id(1) == 0) *out = (int2)(get_local_size(0), get_local_size(1))\n"
    "kernel void tell(global int2 *out) { TELL; }\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "tell");
    cl_int size[2] = {0};
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof size, size);
    const size_t ranges[][2] = {{1200, 1}, {96, 40}};
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    for (int i = 0; i < 2; i++) {
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, i + 1, NULL, ranges[i], NULL, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof size, size, 0, NULL, NULL));
        printf("%d x %d\n", size[0], size[1]);
    }
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
