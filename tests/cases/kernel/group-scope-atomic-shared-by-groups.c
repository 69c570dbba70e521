// Four groups update one counter with atomics whose scope is a single work-group.
// Rule: API, Memory Ordering Rules: conflicting atomics without inclusive scope are a data race.
// expect: data-race
// message: give both memory_scope_device
// driver: pocl7 intel (they have the atomic functions of OpenCL C 3.0)
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void tally(__global atomic_int *total)\n"
    "{\n"
    "    atomic_fetch_add_explicit(total, 1, memory_order_relaxed, memory_scope_work_group); /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    cl_int status;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-std=CL3.0", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "tally", &status);
    CHECK(status);
    cl_int count = 0;
    cl_mem total = case_buffer(&e, CL_MEM_READ_WRITE, sizeof count, &count);
    size_t global = 32, local = 8;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof total, &total));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, total, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));
    CHECK(clReleaseMemObject(total));
    return case_close(&e, count != 32);
}
