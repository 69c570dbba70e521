// The branch for OpenCL C 2.0 and later writes one element past the end.
// The program is built with no -cl-std, and PoCL then takes that branch.
// expect: out-of-bounds
// driver: pocl pocl7 (the others default to OpenCL C 1.2)
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void fill(__global int *out)\n"
    "{\n"
    "#if __OPENCL_C_VERSION__ >= 200\n"
    "    out[get_global_id(0) + 1] = 7; /* <-- here */\n"
    "#else\n"
    "    out[get_global_id(0)] = 7;\n"
    "#endif\n"
    "}\n";

enum { N = 8 };

int main(void)
{
    case_env e = case_open();
    cl_int err;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(e.program, 1, &e.device, NULL, NULL, NULL));
    e.kernel = clCreateKernel(e.program, "fill", &err);
    CHECK(err);
    cl_int v[N] = {0};
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != 7;
    CHECK(clReleaseMemObject(out));
    return case_close(&e, wrong);
}
