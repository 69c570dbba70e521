// Failing calls in the places where stopping on the user's own line is hard. argv[1] chooses one.
#include "case.h"
#include <pthread.h>
#include <string.h>

static case_env e;
static volatile int steps;

__attribute__((noinline)) static int fail_inside(void)
{
    cl_int status = clSetKernelArg(e.kernel, 7, sizeof(int), &status); // inside
    steps++;                                                           // after inside
    return status;
}

static void *fail_in_thread(void *barrier)
{
    pthread_barrier_wait(barrier);
    long status = clSetKernelArg(e.kernel, 8, sizeof(long), &status); // in thread
    return (void *)status;
}

static int threads(void)
{
    enum { COUNT = 4 };
    pthread_t ids[COUNT];
    pthread_barrier_t barrier;
    int wrong = 0;
    pthread_barrier_init(&barrier, NULL, COUNT);
    for (int i = 0; i < COUNT; i++)
        pthread_create(&ids[i], NULL, fail_in_thread, &barrier);
    for (int i = 0; i < COUNT; i++) {
        void *status;
        pthread_join(ids[i], &status);
        wrong += (long)status != CL_INVALID_ARG_INDEX;
    }
    return wrong;
}

int main(int argc, char **argv)
{
    const char *chosen = argc > 1 ? argv[1] : "";
    int wrong = 0, answer = 42;
    cl_int status = 0;
    e = case_open();
    case_build(&e, "kernel void fill(global int *out, int value) { out[get_global_id(0)] = value; }", "fill");
    if (!strcmp(chosen, "unused")) {
        clSetKernelArg(e.kernel, 5, sizeof answer, &answer); // unused
        steps++;                                             // after unused
    } else if (!strcmp(chosen, "errcode")) {
        cl_mem empty = clCreateBuffer(e.context, CL_MEM_READ_ONLY, 0, NULL, &status); // errcode
        wrong += empty != NULL || status != CL_INVALID_BUFFER_SIZE;                   // after errcode
    } else if (!strcmp(chosen, "pointer")) {
        cl_int (*volatile set)(cl_kernel, cl_uint, size_t, const void *) = clSetKernelArg;
        status = set(e.kernel, 6, sizeof answer, &answer); // pointer
        wrong += status != CL_INVALID_ARG_INDEX;           // after pointer
    } else if (!strcmp(chosen, "nested")) {
        status = fail_inside();                  // nested
        wrong += status != CL_INVALID_ARG_INDEX; // after nested
    } else if (!strcmp(chosen, "threads")) {
        wrong += threads();
    } else if (!strcmp(chosen, "probing")) {
        cl_platform_id platform;
        cl_uint count;
        clGetPlatformIDs(1, &platform, NULL);
        wrong += clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 0, NULL, &count) != CL_DEVICE_NOT_FOUND;
    }
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, 64, NULL);
    status = clSetKernelArg(e.kernel, 0, sizeof out, &out); // good call
    wrong += status != CL_SUCCESS;                          // after good call
    clReleaseMemObject(out);
    return case_close(&e, wrong);
}
