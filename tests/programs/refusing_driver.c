// PoCL, which refuses the frequent calls while the variable REFUSE is set, and prints each refusal.
// It also refuses to launch the kernel that REFUSED_KERNEL names, and buffers beyond MEMORY_LIMIT bytes.
#include "pocl_stand_in.h"
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static cl_icd_dispatch pocl;

#define REFUSES() (getenv("REFUSE") && puts(__func__))

static cl_int set(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    return REFUSES() ? CL_INVALID_OPERATION : pocl.clSetKernelArg(kernel, index, size, value);
}

static atomic_size_t taken;

static void give_back(cl_mem buffer, void *size)
{
    taken -= (size_t)size;
}

static cl_mem create(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *err)
{
    const char *limit = getenv("MEMORY_LIMIT");
    if (REFUSES()) {
        *err = CL_INVALID_OPERATION;
        return NULL;
    } else if (limit && taken + size > atol(limit)) {
        puts("no memory");
        *err = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem buffer = pocl.clCreateBuffer(context, flags, size, host, err);
    if (limit && buffer) {
        taken += size;
        pocl.clSetMemObjectDestructorCallback(buffer, give_back, (void *)size);
    }
    return buffer;
}

static cl_int retain(cl_mem memory)
{
    return REFUSES() ? CL_INVALID_OPERATION : pocl.clRetainMemObject(memory);
}

static cl_int release(cl_mem memory)
{
    return REFUSES() ? CL_INVALID_OPERATION : pocl.clReleaseMemObject(memory);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    char name[256] = "";
    pocl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    if (getenv("REFUSED_KERNEL") && !strcmp(name, getenv("REFUSED_KERNEL")))
        return CL_OUT_OF_RESOURCES;
    return pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}

static void alter(void)
{
    pocl = *table;
    table->clSetKernelArg = set;
    table->clCreateBuffer = create;
    table->clRetainMemObject = retain;
    table->clReleaseMemObject = release;
    table->clEnqueueNDRangeKernel = launch;
}
