// What all generated programs share.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// The status of the latest call that makes an object.
static cl_int status;

#define CHECK(call) check((call), #call, __LINE__)
#define MADE(call) ({ __auto_type made = (call); check(status, #call, __LINE__); made; })

static void check(cl_int code, const char *call, int line)
{
    if (code != CL_SUCCESS) {
        printf("line %d: %s gave %d\n", line, call, code);
        exit(2);
    }
}

static cl_device_id device;
static cl_context context;
static cl_program program;

static void open_program(const char *source, const char *options)
{
    setlinebuf(stdout);
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 20];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        printf("the build failed:\n%s\n", log);
        exit(2);
    }
}

static void close_program(void)
{
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
}

static cl_uint *scramble(cl_uint *words, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        words[i] = seed >> 32;
    }
    return words;
}

// FNV-1a.
static unsigned long hash(const void *bytes, size_t count)
{
    uint64_t sum = 0xcbf29ce484222325u;
    for (size_t i = 0; i < count; i++)
        sum = (sum ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3u;
    return sum;
}
