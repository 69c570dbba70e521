// Correct: a native kernel ends only once the host is back from enqueueing the launch behind it.
// Enqueueing does not wait for earlier commands.
// expect: none
// needs: native-kernels
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"
#include <stdatomic.h>
#include <unistd.h>

static const char *source =
    "__kernel void set(__global int *out)\n"
    "{\n"
    "    *out = 1;\n"
    "}\n";

static atomic_int enqueued;

static void CL_CALLBACK wait_for_host(void *unused)
{
    while (!atomic_load(&enqueued))
        usleep(1000);
}

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "set");
    cl_int value = 0;
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof value, &value);
    size_t global = 1;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNativeKernel(e.queue, wait_for_host, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    atomic_store(&enqueued, 1);
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, value != 1);
}
