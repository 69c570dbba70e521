// A buffer of 256 MiB and 100,000 small ones, for bench/inspecting.py to look at.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

static void ready(void) {}

int main(void)
{
    enum { COUNT = 64 << 20, SMALL_BUFFERS = 100000 };
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    float *values = malloc(COUNT * sizeof *values);
    for (unsigned i = 0; i < COUNT; i++)
        values[i] = (i * 2654435761u >> 8) / 1000.0f;
    clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, COUNT * sizeof *values, values, NULL);
    free(values);
    ready();
    for (int i = 0; i < SMALL_BUFFERS; i++)
        clCreateBuffer(context, 0, 64, NULL, NULL);
    ready();
    return 0;
}
