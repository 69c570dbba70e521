// Build and run: cc reproducer.c -o reproducer -lOpenCL && ./reproducer
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_int err;
#define CHECK(call) if ((call), err) return fprintf(stderr, "line %d: OpenCL error %d\n", __LINE__, err), 2

// The device with this name, or else the first.
static cl_device_id find_device(const char *wanted)
{
    cl_platform_id platforms[16];
    cl_device_id devices[16], found = NULL;
    cl_uint platform_count = 0, count;
    char name[256];
    clGetPlatformIDs(16, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < 16; p++)
        for (cl_uint d = 0; !clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 16, devices, &count) && d < count && d < 16; d++)
            if (!found || (!clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL) && !strcmp(name, wanted)))
                found = devices[d];
    return found;
}

int main(void)
{
    cl_device_id device = find_device(device_name);
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, &err));
    CHECK(queue = clCreateCommandQueue(context, device, 0, &err));
    CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, &err));
    if (clBuildProgram(program, 1, &device, options, NULL, NULL)) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        return fprintf(stderr, "%s\n", log), 2;
    }
