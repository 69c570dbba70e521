// Correct: one kernel is launched on a buffer, and then on unified shared memory.
// clSetKernelArgMemPointerINTEL replaces the argument, so each is incremented once.
// expect: none
// needs: cl_intel_unified_shared_memory
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <CL/cl_ext.h>
#include <string.h>

static const char *source =
    "__kernel void bump(__global int *v)\n"
    "{\n"
    "    v[get_global_id(0)] += 1;\n"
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
    case_build(&e, source, "bump");
    clSharedMemAllocINTEL_fn usm_alloc = extension(&e, "clSharedMemAllocINTEL");
    clMemFreeINTEL_fn usm_free = extension(&e, "clMemFreeINTEL");
    clSetKernelArgMemPointerINTEL_fn set_pointer = extension(&e, "clSetKernelArgMemPointerINTEL");
    cl_int v[N] = {0}, err;
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    cl_int *shared = usm_alloc(e.context, e.device, NULL, sizeof v, 0, &err);
    CHECK(err);
    memset(shared, 0, sizeof v);
    size_t global = N;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(set_pointer(e.kernel, 0, shared));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    printf("buffer %d, shared memory %d\n", v[0], shared[0]);
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += (v[i] != 1) + (shared[i] != 1);
    CHECK(usm_free(e.context, shared));
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, wrong);
}
