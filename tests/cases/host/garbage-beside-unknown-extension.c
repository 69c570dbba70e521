// Holding an extension's function does not hide garbage.
// needs: cl_khr_command_buffer
// expect: invalid-handle
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

int main(void)
{
    case_env e = case_open();
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandBufferKHR") == NULL);
    long numbers[8] = {0};
    clReleaseMemObject((cl_mem)numbers); /* <-- here */
    clReleaseEvent((cl_event)0xdeadbeef0); /* <-- here */
    return case_close(&e, 0);
}
