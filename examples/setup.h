// What every OpenCL program does first: finds a device, and builds its kernels from a file.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
} setup;

static void require(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: error %d\n", what, status);
        exit(2);
    }
}

static setup open_setup(const char *kernel_file)
{
    static char text[1 << 16];
    FILE *file = fopen(kernel_file, "r");
    if (!file || !fread(text, 1, sizeof text - 1, file)) {
        perror(kernel_file);
        exit(2);
    }
    fclose(file);

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    setup made;
    require(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    made.context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "make a context");
    made.queue = clCreateCommandQueue(made.context, device, 0, &status);
    require(status, "make a queue");
    const char *source = text;
    made.program = clCreateProgramWithSource(made.context, 1, &source, NULL, NULL);
    require(clBuildProgram(made.program, 1, &device, "", NULL, NULL), "build the kernels");
    return made;
}

static void close_setup(setup made)
{
    clReleaseProgram(made.program);
    clReleaseCommandQueue(made.queue);
    clReleaseContext(made.context);
}
