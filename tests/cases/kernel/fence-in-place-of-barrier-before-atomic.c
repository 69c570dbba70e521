// Each work-item reads its neighbour's local value after only a mem_fence, which waits for nobody.
// The atomic_inc between the write and the read only hands out slots.
// expect: data-race
// message: error:
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void append_neighbour(__global int *count, __global int *list)\n"
    "{\n"
    "    __local int tile[64];\n"
    "    int l = get_local_id(0);\n"
    "    tile[l] = 1;\n"
    "    mem_fence(CLK_LOCAL_MEM_FENCE);\n"
    "    int slot = atomic_inc(count);\n"
    "    list[slot] = tile[max(l - 1, 0)]; /* <-- here */\n"
    "}\n";

enum { N = 256, GROUP = 64 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "append_neighbour");
    cl_int v[N] = {0}, zero = 0;
    cl_mem count = case_buffer(&e, CL_MEM_READ_WRITE, sizeof zero, &zero);
    cl_mem list = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N, local = GROUP;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof count, &count));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof list, &list));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, list, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != 1;
    CHECK(clReleaseMemObject(count));
    CHECK(clReleaseMemObject(list));
    return case_close(&e, wrong);
}
