// Each work-item reads what the group before its own wrote. The barrier holds only its own group,
// and drawing a ticket with atomic_inc does not wait for the other group.
// expect: data-race
// message: error:
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void look_back(__global int *tickets, __global int *values, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0), size = get_local_size(0);\n"
    "    values[i] = 1;\n"
    "    barrier(CLK_GLOBAL_MEM_FENCE);\n"
    "    int ticket = atomic_inc(tickets);\n"
    "    out[ticket] = i >= size ? values[i - size] : 1; /* <-- here */\n"
    "}\n";

enum { N = 256, GROUP = 64 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "look_back");
    cl_int v[N] = {0}, zero = 0;
    cl_mem tickets = case_buffer(&e, CL_MEM_READ_WRITE, sizeof zero, &zero);
    cl_mem values = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N, local = GROUP;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof tickets, &tickets));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof values, &values));
    CHECK(clSetKernelArg(e.kernel, 2, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != 1;
    CHECK(clReleaseMemObject(tickets));
    CHECK(clReleaseMemObject(values));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, wrong);
}
