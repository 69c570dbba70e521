// Each work-item reads another's element of a buffer after a barrier that fences only images.
// Rule: OpenCL C, Synchronization Functions: buffers need CLK_GLOBAL_MEM_FENCE.
// expect: data-race
// driver: pocl pocl7 intel (rusticl lacks work_group_barrier)
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void mirror(__global int *scratch, __global int *out)\n"
    "{\n"
    "    int l = get_local_id(0);\n"
    "    scratch[l] = l;\n"
    "    work_group_barrier(CLK_IMAGE_MEM_FENCE);\n"
    "    out[l] = scratch[7 - l]; /* <-- here */\n"
    "}\n";

enum { N = 8 };

int main(void)
{
    case_env e = case_open();
    cl_int err;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-std=CL3.0", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "mirror", &err);
    CHECK(err);
    cl_int v[N] = {0};
    cl_mem scratch = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N, local = N;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof scratch, &scratch));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != 7 - i;
    CHECK(clReleaseMemObject(scratch));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, wrong);
}
