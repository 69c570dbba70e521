// A driver that fails a chosen call with CL_OUT_OF_RESOURCES, whether the program or clgdb makes it.
//
// FAIL_CALL=N fails the Nth call, and FAIL_CALL=N+ all from there on, as a driver does that has lost its device.
// With FAIL_CALL=list it names each call and its caller instead.
#define _GNU_SOURCE
#include "pocl_stand_in.h"
#include <execinfo.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// X(NAME, the place of errcode_ret or else -1)
#define FUNCTIONS(X) \
    X(clGetDeviceInfo, -1) X(clCreateContext, 5) X(clRetainContext, -1) X(clReleaseContext, -1) \
    X(clGetContextInfo, -1) X(clCreateCommandQueueWithProperties, 3) X(clReleaseCommandQueue, -1) \
    X(clGetCommandQueueInfo, -1) X(clCreateBuffer, 4) X(clCreateSubBuffer, 4) X(clCreateImage, 5) \
    X(clRetainMemObject, -1) X(clReleaseMemObject, -1) X(clGetMemObjectInfo, -1) X(clGetImageInfo, -1) \
    X(clSetMemObjectDestructorCallback, -1) X(clCreateSamplerWithProperties, 2) X(clReleaseSampler, -1) \
    X(clGetSamplerInfo, -1) X(clCreateProgramWithSource, 4) X(clCreateProgramWithBinary, 6) \
    X(clReleaseProgram, -1) X(clBuildProgram, -1) X(clGetProgramInfo, -1) X(clGetProgramBuildInfo, -1) \
    X(clCreateKernel, 2) X(clReleaseKernel, -1) X(clSetKernelArg, -1) X(clSetKernelArgSVMPointer, -1) \
    X(clGetKernelInfo, -1) X(clGetKernelArgInfo, -1) X(clGetKernelWorkGroupInfo, -1) \
    X(clGetKernelSubGroupInfoKHR, -1) X(clWaitForEvents, -1) X(clGetEventInfo, -1) X(clRetainEvent, -1) \
    X(clReleaseEvent, -1) X(clGetEventProfilingInfo, -1) X(clCreateUserEvent, 1) X(clSetUserEventStatus, -1) \
    X(clSetEventCallback, -1) X(clFlush, -1) X(clFinish, -1) X(clEnqueueReadBuffer, -1) \
    X(clEnqueueWriteBuffer, -1) X(clEnqueueCopyBuffer, -1) X(clEnqueueReadImage, -1) \
    X(clEnqueueCopyImageToBuffer, -1) X(clEnqueueCopyBufferToImage, -1) X(clEnqueueMapBuffer, 9) \
    X(clEnqueueUnmapMemObject, -1) X(clEnqueueNDRangeKernel, -1) X(clEnqueueMarkerWithWaitList, -1) \
    X(clEnqueueSVMMemcpy, -1) X(clEnqueueSVMMap, -1) X(clEnqueueSVMUnmap, -1)

// Equal for two calls that come from the same three innermost frames of clgdb's.
static unsigned long caller(void)
{
    void *frames[8];
    unsigned long hash = 0;
    Dl_info module;
    for (int i = 0, own = 0, count = backtrace(frames, 8); i < count && own < 3; i++)
        if (dladdr(frames[i], &module) && strstr(module.dli_fname, "libclgdb") && ++own)
            hash = hash * 1000003 + (frames[i] - module.dli_fbase);
    return hash;
}

static atomic_int is_lost;

static int fails(const char *name)
{
    static atomic_long calls;
    const char *wish = getenv("FAIL_CALL");
    long number = ++calls, chosen = atol(wish);
    if (chosen == 0)
        fprintf(stderr, "driver: call %ld is %s from %lx\n", number, name, caller());
    if (number == chosen)
        fprintf(stderr, "driver: %s fails\n", name);
    if (number == chosen && strchr(wish, '+'))
        is_lost = 1;
    return number == chosen || is_lost;
}

// Every parameter of OpenCL is passed as one word, and no function here has more than ten.
#define WORDS(X) X a, X b, X c, X d, X e, X f, X g, X h, X i, X j
#define STAND_IN(name, status) \
    static intptr_t (*real_##name)(WORDS(intptr_t)); \
    static intptr_t failing_##name(WORDS(intptr_t)) \
    { \
        if (!fails(#name)) \
            return real_##name(WORDS()); \
        cl_int *code = (cl_int *)(intptr_t[]){0, WORDS()}[status + 1]; \
        if (code) \
            *code = CL_OUT_OF_RESOURCES; \
        return status < 0 ? CL_OUT_OF_RESOURCES : 0; \
    }
FUNCTIONS(STAND_IN)

// The loss of the device also ends a wait that is under way.
static cl_int wait_unless_lost(cl_uint count, const cl_event *events)
{
    __typeof__(table->clGetEventInfo) ask = (void *)real_clGetEventInfo;
    cl_int status = CL_COMPLETE;
    for (cl_uint i = 0; i < count && status == CL_COMPLETE; i++)
        while (!ask(events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL) && status > 0 && !is_lost)
            usleep(200);
    return status == CL_COMPLETE && !is_lost ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

static void alter(void)
{
#define REPLACE(name, status) \
    real_##name = (void *)table->name; \
    table->name = (void *)failing_##name;
    FUNCTIONS(REPLACE)
    real_clWaitForEvents = (void *)wait_unless_lost;
}
