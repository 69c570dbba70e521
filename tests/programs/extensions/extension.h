// What the programs that use extensions share. Each runs the scene that its argument names.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <CL/cl_ext.h>
#include <string.h>

enum { N = 4, BYTES = N * sizeof(cl_int) };

static case_env e;
static const size_t items = N;

static inline void *look_up(const char *name)
{
    cl_platform_id platform;
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function) {
        fprintf(stderr, "the driver lacks %s\n", name);
        exit(2);
    }
    return function;
}

// The function, with the type that the installed headers give it.
#define EXTENSION(name) ((name##_fn)look_up(#name))

static inline void print(const cl_int *values)
{
    printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
}

static inline void print_buffer(cl_mem buffer)
{
    cl_int values[N];
    CHECK(clFinish(e.queue));
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    print(values);
}

static inline cl_mem counting_buffer(void)
{
    return case_buffer(&e, CL_MEM_READ_WRITE, BYTES, (cl_int[]){1, 2, 3, 4});
}

static inline void launch(cl_uint count, const cl_event *waits)
{
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, NULL, count, waits, NULL));
}

#define SCENE(name) \
    if (strcmp(arguments[1], #name) == 0) \
    return name(), case_close(&e, 0)
