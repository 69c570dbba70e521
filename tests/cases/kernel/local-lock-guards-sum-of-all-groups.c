// The lock is in local memory, so each group has its own, but the sum that it guards is shared by all groups.
// expect: data-race
// message: error:
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void tally(__global int *sum)\n"
    "{\n"
    "    __local int lock;\n"
    "    if (get_local_id(0) == 0)\n"
    "        lock = 0;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (bool done = false; !done;) {\n"
    "        if (atomic_cmpxchg(&lock, 0, 1) == 0) {\n"
    "            *sum += 1; /* <-- here */\n"
    "            atomic_xchg(&lock, 0);\n"
    "            done = true;\n"
    "        }\n"
    "    }\n"
    "}\n";

enum { N = 256, GROUP = 64 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "tally");
    cl_int sum = 0;
    cl_mem total = case_buffer(&e, CL_MEM_READ_WRITE, sizeof sum, &sum);
    size_t global = N, local = GROUP;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof total, &total));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, total, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL));
    CHECK(clReleaseMemObject(total));
    return case_close(&e, sum != N);
}
