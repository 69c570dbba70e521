// The last work-item writes one element past the end of unified shared memory (cl_intel_unified_shared_memory).
// expect: out-of-bounds
// needs: cl_intel_unified_shared_memory
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <CL/cl_ext.h>
#include <string.h>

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
    clSharedMemAllocINTEL_fn usm_alloc = extension(&e, "clSharedMemAllocINTEL");
    clMemFreeINTEL_fn usm_free = extension(&e, "clMemFreeINTEL");
    clSetKernelArgMemPointerINTEL_fn set_pointer = extension(&e, "clSetKernelArgMemPointerINTEL");
    cl_int err;
    cl_int *v = usm_alloc(e.context, e.device, NULL, N * sizeof *v, 0, &err);
    CHECK(err);
    memset(v, 0, N * sizeof *v);
    size_t global = N;
    CHECK(set_pointer(e.kernel, 0, v));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != 7;
    CHECK(usm_free(e.context, v));
    return case_close(&e, wrong);
}
