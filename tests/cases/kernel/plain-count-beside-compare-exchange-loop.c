// Every work-item adds to a sum with a compare-exchange loop, and counts its additions with a plain +=.
// The loop is no lock: nothing orders the updates of the count.
// expect: data-race
// message: error:
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void accumulate(volatile __global int *sum, __global int *count)\n"
    "{\n"
    "    for (int i = 0; i < 4; i++) {\n"
    "        int old;\n"
    "        do\n"
    "            old = atomic_add(sum, 0);\n"
    "        while (atomic_cmpxchg(sum, old, old + 1) != old);\n"
    "        *count += 1; /* <-- here */\n"
    "    }\n"
    "}\n";

enum { N = 256, GROUP = 64 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "accumulate");
    cl_int sum = 0, count = 0;
    cl_mem sum_buffer = case_buffer(&e, CL_MEM_READ_WRITE, sizeof sum, &sum);
    cl_mem count_buffer = case_buffer(&e, CL_MEM_READ_WRITE, sizeof count, &count);
    size_t global = N, local = GROUP;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof sum_buffer, &sum_buffer));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof count_buffer, &count_buffer));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, sum_buffer, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, count_buffer, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));
    CHECK(clReleaseMemObject(sum_buffer));
    CHECK(clReleaseMemObject(count_buffer));
    return case_close(&e, (sum != 4 * N) + (count != 4 * N));
}
