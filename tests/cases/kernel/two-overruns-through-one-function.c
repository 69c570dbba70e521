// Several bugs store through one function. Each caller and each buffer has its own finding.
// expect: out-of-bounds
// message: error: write of 4 bytes to b[8]
// message: error: write of 4 bytes to c[-1]
// message: error: write of 4 bytes to b[20]
// message: error: write of 4 bytes to c[21]
// message: from put_before at
#include "case.h"

static const char *source =
    "void put(__global int *p, int i) { p[i] = i; } /* <-- here */\n"
    "void put_before(__global int *p, int i) { put(p, i - 1); }\n"
    "__kernel void fill(__global int *b, __global int *c)\n"
    "{\n"
    "    put(b, get_global_id(0) + 1);\n"
    "    put_before(c, get_global_id(0));\n"
    "    put(get_global_id(0) % 2 ? c : b, get_global_id(0) + 20);\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "fill");
    size_t global = 8;
    cl_mem b = case_buffer(&e, CL_MEM_READ_WRITE, global * sizeof(cl_int), NULL);
    cl_mem c = case_buffer(&e, CL_MEM_READ_WRITE, global * sizeof(cl_int), NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof b, &b));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof c, &c));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(b));
    CHECK(clReleaseMemObject(c));
    return case_close(&e, 0);
}
