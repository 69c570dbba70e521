// Correct: a group counts under a lock in local memory, between two barriers.
// expect: none
// driver: pocl pocl7 intel (rusticl 22.3 miscounts without clgdb too)
#include "case.h"

static const char *source =
    "__kernel void count(__global int *out)\n"
    "{\n"
    "    __local int lock, total;\n"
    "    if (get_local_id(0) == 0)\n"
    "        lock = total = 0;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int done = 0; !done;)\n"
    "        if (!atomic_cmpxchg(&lock, 0, 1)) {\n"
    "            total++;\n"
    "            mem_fence(CLK_LOCAL_MEM_FENCE);\n"
    "            atomic_xchg(&lock, 0);\n"
    "            done = 1;\n"
    "        }\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[get_global_id(0)] = total;\n"
    "}\n";

enum { N = 16 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "count");
    cl_int totals[N];
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof totals, NULL);
    size_t items = N;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof totals, totals, 0, NULL, NULL));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, totals[0] != N);
}
