// Correct: with indirect access declared, kernels reach unified shared memory by addresses that are
// passed as an integer, stored as one, put in a union, and compiled in.
// expect: none
// driver: intel
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <CL/cl_ext.h>

static const char *bodies[] = {
    "*(global int *)address = 7;",
    "*(global int *)stored[0] = 7;",
    "union { ulong number; global int *pointer; } u = {address}; *u.pointer = 7;",
    "*(global int *)ADDRESS = 7;",
};

static void *extension(case_env *e, const char *name)
{
    cl_platform_id platform;
    CHECK(clGetDeviceInfo(e->device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    return clGetExtensionFunctionAddressForPlatform(platform, name);
}

static void run(case_env *e, const char *body, cl_ulong address)
{
    char source[256];
    snprintf(source, sizeof source,
             "#define ADDRESS %lluUL\nkernel void k(ulong address, global ulong *stored) { %s }",
             (unsigned long long)address, body);
    case_build(e, source, "k");
    cl_mem stored = case_buffer(e, CL_MEM_READ_ONLY, sizeof address, &address);
    cl_bool yes = CL_TRUE;
    CHECK(clSetKernelExecInfo(e->kernel, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, sizeof yes, &yes));
    CHECK(clSetKernelArg(e->kernel, 0, sizeof address, &address));
    CHECK(clSetKernelArg(e->kernel, 1, sizeof stored, &stored));
    CHECK(clEnqueueTask(e->queue, e->kernel, 0, NULL, NULL));
    CHECK(clFinish(e->queue));
    CHECK(clReleaseMemObject(stored));
}

int main(void)
{
    case_env e = case_open();
    clSharedMemAllocINTEL_fn usm_alloc = extension(&e, "clSharedMemAllocINTEL");
    clMemFreeINTEL_fn usm_free = extension(&e, "clMemFreeINTEL");
    cl_int *values = usm_alloc(e.context, e.device, NULL, 4 * sizeof *values, 0, NULL);
    int wrong = 0;
    for (int i = 0; i < 4; i++) {
        if (i > 0) {
            CHECK(clReleaseKernel(e.kernel));
            CHECK(clReleaseProgram(e.program));
        }
        run(&e, bodies[i], (cl_ulong)(values + i));
        wrong += values[i] != 7;
    }
    CHECK(usm_free(e.context, values));
    return case_close(&e, wrong);
}
