// The last work-item writes one element past the end, in a launch that was recorded in a command buffer.
// expect: out-of-bounds
// needs: cl_khr_command_buffer
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_ENABLE_BETA_EXTENSIONS
#include "case.h"
#include <CL/cl_ext.h>

static const char *source =
    "__kernel void fill(__global int *out)\n"
    "{\n"
    "    out[get_global_id(0) + 1] = 7; /* <-- here */\n"
    "}\n";

enum { N = 8 };

static void *extension(case_env *e, const char *name)
{
    cl_platform_id platform;
    CHECK(clGetDeviceInfo(e->device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function) {
        fprintf(stderr, "the driver lacks %s\n", name);
        exit(2);
    }
    return function;
}

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "fill");
    clCreateCommandBufferKHR_fn create = extension(&e, "clCreateCommandBufferKHR");
    clCommandNDRangeKernelKHR_fn record = extension(&e, "clCommandNDRangeKernelKHR");
    clFinalizeCommandBufferKHR_fn finalize = extension(&e, "clFinalizeCommandBufferKHR");
    clEnqueueCommandBufferKHR_fn enqueue = extension(&e, "clEnqueueCommandBufferKHR");
    clReleaseCommandBufferKHR_fn release = extension(&e, "clReleaseCommandBufferKHR");
    cl_int v[N] = {0}, err;
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    cl_command_buffer_khr commands = create(1, &e.queue, NULL, &err);
    CHECK(err);
    CHECK(record(commands, NULL, NULL, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL, NULL));
    CHECK(finalize(commands));
    CHECK(enqueue(0, NULL, commands, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != 7;
    CHECK(release(commands));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, wrong);
}
