// Two programs whose lines no file shows as they are. The first overruns its buffer.
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *sources[] = {
    "#line 10 \"gone/fill.cl\"\n"
    "kernel void fill(global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i + 1] = 7;\n"
    "}\n",
    "kernel void unused(void) {}\nkernel void twice(global int *out)\n{\n int i = get_global_id(0);\n out[i] = 2 * i;\n}\n",
};

int main(void)
{
    const char *names[] = {"fill", "twice"};
    case_env e = case_open();
    size_t global = 1;
    cl_int value = 0;
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof value, &value);
    for (int i = 0; i < 2; i++) {
        if (i > 0) {
            CHECK(clReleaseKernel(e.kernel));
            CHECK(clReleaseProgram(e.program));
        }
        case_build(&e, sources[i], names[i]);
        CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
        CHECK(clFinish(e.queue));
    }
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
