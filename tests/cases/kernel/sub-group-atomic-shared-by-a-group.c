// A group updates a local counter with atomics whose scope is a single sub-group.
// Rule: API, Memory Ordering Rules: conflicting atomics without inclusive scope are a data race.
// expect: data-race
// message: give both memory_scope_work_group
// driver: intel (it has the atomic functions of OpenCL C 3.0, and several sub-groups in a group)
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void tally(__global int *total)\n"
    "{\n"
    "    __local atomic_int count;\n"
    "    if (get_local_id(0) == 0)\n"
    "        atomic_init(&count, 0);\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    atomic_fetch_add_explicit(&count, 1, memory_order_relaxed, memory_scope_sub_group); /* <-- here */\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    if (get_local_id(0) == 0)\n"
    "        *total = atomic_load(&count);\n"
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
    size_t global = 128, local = 128;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof total, &total));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, total, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));
    CHECK(clReleaseMemObject(total));
    return case_close(&e, count != 128);
}
