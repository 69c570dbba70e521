// Even work-items reach the barrier in the first iteration and odd ones in the second.
// Rule: OpenCL C, barrier: in a loop, all work-items must execute it in each iteration.
// expect: barrier-divergence
// driver: pocl pocl7 intel (on rusticl the engine runs such a loop, even with --on device)
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void take_turns(__global int *out)\n"
    "{\n"
    "    for (int turn = 0; turn < 2; turn++) {\n"
    "        if (get_local_id(0) % 2 == turn)\n"
    "            barrier(CLK_LOCAL_MEM_FENCE); /* <-- here */\n"
    "    }\n"
    "    out[get_global_id(0)] = 1;\n"
    "}\n";

enum { N = 64, GROUP = 16 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "take_turns");
    cl_int v[N] = {0};
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N, local = GROUP;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != 1;
    CHECK(clReleaseMemObject(out));
    return case_close(&e, wrong);
}
