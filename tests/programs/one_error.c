// Makes one failing call. With -DOPEN=NAME it reaches OpenCL through dlopen(NAME) instead of by linking.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

#ifdef OPEN
#define API(name) ((__typeof__(name) *)dlsym(dlopen(OPEN, RTLD_NOW | RTLD_LOCAL), #name))
#else
#define API(name) name
#endif

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int err;
    API(clGetPlatformIDs)(1, &platform, NULL);
    API(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = API(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    API(clCreateBuffer)(context, CL_MEM_READ_WRITE, 0, NULL, &err); /* <-- here */
    printf("%d\n", err);
    return API(clReleaseContext)(context);
}
