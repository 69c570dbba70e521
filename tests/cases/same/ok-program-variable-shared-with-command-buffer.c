// Correct: a program-scope counter is stepped by a plain launch, by a launch in a command buffer,
// and by a plain launch again. All three see the same variable.
// expect: none
// needs: program-variables cl_khr_command_buffer
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_ENABLE_BETA_EXTENSIONS
#include "case.h"
#include <CL/cl_ext.h>

static const char *source =
    "__global int counter;\n"
    "__kernel void step_counter(__global int *out)\n"
    "{\n"
    "    *out = ++counter;\n"
    "}\n";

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
    cl_int err;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-std=CL3.0", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "step_counter", &err);
    CHECK(err);
    clCreateCommandBufferKHR_fn create = extension(&e, "clCreateCommandBufferKHR");
    clCommandNDRangeKernelKHR_fn record = extension(&e, "clCommandNDRangeKernelKHR");
    clFinalizeCommandBufferKHR_fn finalize = extension(&e, "clFinalizeCommandBufferKHR");
    clEnqueueCommandBufferKHR_fn enqueue = extension(&e, "clEnqueueCommandBufferKHR");
    clReleaseCommandBufferKHR_fn release = extension(&e, "clReleaseCommandBufferKHR");
    cl_int seen[3] = {0};
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof *seen, seen);
    size_t global = 1, local = 1;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    cl_command_buffer_khr commands = create(1, &e.queue, NULL, &err);
    CHECK(err);
    CHECK(record(commands, NULL, NULL, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL, NULL));
    CHECK(finalize(commands));
    for (int i = 0; i < 3; i++) {
        if (i == 1)
            CHECK(enqueue(0, NULL, commands, 0, NULL, NULL));
        else
            CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        CHECK(clFinish(e.queue));
        CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof *seen, &seen[i], 0, NULL, NULL));
    }
    printf("%d %d %d\n", seen[0], seen[1], seen[2]);
    CHECK(release(commands));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, (seen[0] != 1) + (seen[1] != 2) + (seen[2] != 3));
}
