// Correct: an unchecked launch waits for the event of a checked one that counts in the same buffer, and that is held.
// The checked one still gives the driver's bits.
// expect: none
// options: --kernel wave
#include "case.h"

static const char *source =
    "kernel void wave(global int *n, global float *out) {\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = sin(i * 1.37f) * exp(i * 0.01f) + pow(i + 0.5f, 0.31f);\n"
    "    atomic_inc(n);\n"
    "}\n"
    "kernel void count(global int *n) { atomic_inc(n); }\n";

int main(void)
{
    enum { N = 256 };
    case_env e = case_open();
    case_build(&e, source, "wave");
    cl_kernel count = clCreateKernel(e.program, "count", NULL);
    cl_command_queue other = clCreateCommandQueue(e.context, e.device, 0, NULL);
    unsigned bits[N] = {0}, hash = 0;
    cl_mem counter = case_buffer(&e, 0, sizeof(int), bits), out = case_buffer(&e, 0, sizeof bits, NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof counter, &counter));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clSetKernelArg(count, 0, sizeof counter, &counter));

    cl_event gate = clCreateUserEvent(e.context, NULL), waved;
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &(size_t){N}, NULL, 1, &gate, &waved));
    CHECK(clFlush(e.queue));
    CHECK(clEnqueueNDRangeKernel(other, count, 1, NULL, &(size_t){N}, NULL, 1, &waved, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clEnqueueReadBuffer(other, out, CL_TRUE, 0, sizeof bits, bits, 0, NULL, NULL));
    for (int i = 0; i < N; i++)
        hash = hash * 31 + bits[i];
    printf("%08x\n", hash);

    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseEvent(waved));
    CHECK(clReleaseMemObject(counter));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseKernel(count));
    CHECK(clReleaseCommandQueue(other));
    return case_close(&e, 0);
}
