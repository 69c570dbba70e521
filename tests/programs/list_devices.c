// Prints the device that a program gets when it asks for a GPU in each way, and then all that it sees.
#include "case.h"

static void show(const char *label, cl_device_id device)
{
    char name[256];
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("%s: %s\n", label, name);
}

int main(void)
{
    cl_platform_id platforms[8];
    cl_device_id devices[8];
    cl_uint platform_count, count;
    CHECK(clGetPlatformIDs(8, platforms, &platform_count));
    if (clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_GPU, 1, devices, NULL) == CL_SUCCESS)
        show("gpu", devices[0]);
    cl_int err;
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_GPU, NULL, NULL, &err);
    if (err == CL_SUCCESS) {
        CHECK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL));
        show("context", devices[0]);
        CHECK(clReleaseContext(context));
    }
    for (cl_uint i = 0; i < platform_count; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 8, devices, &count) == CL_SUCCESS)
            for (cl_uint j = 0; j < count; j++)
                show("all", devices[j]);
}
