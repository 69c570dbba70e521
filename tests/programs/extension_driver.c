// PoCL with binary semaphores, a buffer property, and functions that clgdb cannot know.
#include "pocl_stand_in.h"
#include <stdlib.h>

enum { TEST_PROPERTY = 0x7654 };

static cl_icd_dispatch pocl;

// One signal and one wait.
typedef struct {
    cl_icd_dispatch *dispatch;
    cl_event signalled;
} semaphore;

static semaphore *create_semaphore(cl_context context, const void *properties, cl_int *err)
{
    semaphore *made = malloc(sizeof *made);
    *made = (semaphore){table, pocl.clCreateUserEvent(context, err)};
    return made;
}

static cl_int release_semaphore(semaphore *it)
{
    cl_int err = pocl.clReleaseEvent(it->signalled);
    free(it);
    return err;
}

static cl_int wait_semaphores(cl_command_queue queue, cl_uint count, semaphore **all, const void *payloads,
                              cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    return pocl.clEnqueueBarrierWithWaitList(queue, 1, &all[0]->signalled, event);
}

static cl_int signal_semaphores(cl_command_queue queue, cl_uint count, semaphore **all, const void *payloads,
                                cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    cl_int err = pocl.clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
    return err || pocl.clFinish(queue) || pocl.clSetUserEventStatus(all[0]->signalled, CL_COMPLETE);
}

// Its arguments are in both kinds of register, and on the stack.
static cl_int write_sum(cl_command_queue queue, cl_mem buffer, int a, int b, int c, int d, int e, double f, int g)
{
    cl_int sum = a + b + c + d + e + f + g;
    return pocl.clEnqueueFillBuffer(queue, buffer, &sum, sizeof sum, 0, 4 * sizeof sum, 0, NULL, NULL);
}

static cl_int set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer)
{
    return pocl.clSetKernelArg(kernel, index, sizeof buffer, &buffer);
}

static cl_int bind_buffer(cl_kernel kernel, cl_mem buffer)
{
    return set_buffer(kernel, 0, buffer);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, size_t items)
{
    return pocl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
}

static cl_int do_nothing(void)
{
    return CL_SUCCESS;
}

static void *look_up(cl_platform_id platform, const char *name)
{
    const struct { const char *name; void *function; } added[] = {
        {"clCreateSemaphoreWithPropertiesKHR", create_semaphore},
        {"clReleaseSemaphoreKHR", release_semaphore},
        {"clEnqueueWaitSemaphoresKHR", wait_semaphores},
        {"clEnqueueSignalSemaphoresKHR", signal_semaphores},
        {"clEnqueueWriteSumTEST", write_sum},
        {"clSetKernelArgBufferTEST", set_buffer},
        {"clBindBufferTEST", bind_buffer},
        {"clEnqueueKernelTEST", launch},
        {"clCommandNothingTEST", do_nothing},
    };
    for (size_t i = 0; i < sizeof added / sizeof *added; i++)
        if (strcmp(name, added[i].name) == 0)
            return added[i].function;
    return pocl.clGetExtensionFunctionAddressForPlatform(platform, name);
}

// The property gives a buffer of four numbers its contents.
static cl_mem create_buffer(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size,
                            void *contents, cl_int *err)
{
    if (properties && properties[0] == TEST_PROPERTY)
        flags |= CL_MEM_COPY_HOST_PTR, contents = (cl_int[]){1, 2, 3, 4};
    return pocl.clCreateBuffer(context, flags, size, contents, err);
}

static void alter(void)
{
    pocl = *table;
    table->clGetExtensionFunctionAddressForPlatform = look_up;
    table->clCreateBufferWithProperties = create_buffer;
}
