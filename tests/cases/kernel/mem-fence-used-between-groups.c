// Groups hand partial results to the last group through mem_fence, which reaches only its own group.
// Rule: OpenCL C 3.0, Fences: mem_fence has memory_scope_work_group; 1.2 promises nothing across groups.
// expect: data-race
// message: warning:
// driver: pocl7 intel (they have the atomic functions of OpenCL C 3.0)
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "#define PUBLISH() mem_fence(CLK_GLOBAL_MEM_FENCE)\n"
    "__kernel void finish(__global int *part, __global atomic_int *done, __global int *sum)\n"
    "{\n"
    "    int g = get_group_id(0), n = get_num_groups(0);\n"
    "    if (get_local_id(0) != 0)\n"
    "        return;\n"
    "    part[g] = g + 1;\n"
    "    PUBLISH();\n"
    "    if (atomic_fetch_add_explicit(done, 1, memory_order_relaxed, memory_scope_device) == n - 1) {\n"
    "        PUBLISH();\n"
    "        int s = 0;\n"
    "        for (int i = 0; i < n; i++)\n"
    "            s += part[i]; /* <-- here */\n"
    "        *sum = s;\n"
    "    }\n"
    "}\n";

enum { GROUPS = 4 };

int main(void)
{
    case_env e = case_open();
    cl_int status;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-std=CL3.0", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "finish", &status);
    CHECK(status);
    cl_int zeros[GROUPS] = {0}, got;
    cl_mem part = case_buffer(&e, CL_MEM_READ_WRITE, sizeof zeros, zeros);
    cl_mem done = case_buffer(&e, CL_MEM_READ_WRITE, sizeof got, zeros);
    cl_mem sum = case_buffer(&e, CL_MEM_READ_WRITE, sizeof got, zeros);
    size_t global = GROUPS * 4, local = 4;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof part, &part));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof done, &done));
    CHECK(clSetKernelArg(e.kernel, 2, sizeof sum, &sum));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, sum, CL_TRUE, 0, sizeof got, &got, 0, NULL, NULL));
    CHECK(clReleaseMemObject(part));
    CHECK(clReleaseMemObject(done));
    CHECK(clReleaseMemObject(sum));
    return case_close(&e, got != 10);
}
