// Correct: the kernel follows a stored pointer into unified shared memory,
// which the host declared with CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL.
// expect: none
// driver: pocl7 (Intel's runtime refuses the launch)
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <CL/cl_ext.h>
#include <string.h>

static const char *source =
    "typedef struct { __global const int *items; } list;\n"
    "__kernel void unpack(__global const list *l, __global int *out)\n"
    "{\n"
    "    out[get_global_id(0)] = l->items[get_global_id(0)];\n"
    "}\n";

enum { N = 4 };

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
    e.kernel = clCreateKernel(e.program, "unpack", &err);
    CHECK(err);
    cl_int values[N] = {10, 20, 30, 40}, v[N] = {0};
    clSharedMemAllocINTEL_fn usm_alloc = extension(&e, "clSharedMemAllocINTEL");
    clMemFreeINTEL_fn usm_free = extension(&e, "clMemFreeINTEL");
    cl_int *items = usm_alloc(e.context, e.device, NULL, sizeof values, 0, &err);
    CHECK(err);
    memcpy(items, values, sizeof values);
    CHECK(clSetKernelExecInfo(e.kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof items, &items));
    cl_mem list = case_buffer(&e, CL_MEM_READ_ONLY, sizeof items, &items);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof list, &list));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != values[i];
    CHECK(clReleaseMemObject(list));
    CHECK(clReleaseMemObject(out));
    CHECK(usm_free(e.context, items));
    return case_close(&e, wrong);
}
