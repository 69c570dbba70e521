// Passes handles that a driver would crash on. Each call must give the proper error instead.
#include "faults.h"

static char host[256];

static void unknown_and_mixed_up(case_env *e)
{
    cl_command_queue q = e->queue;
    cl_mem buffer = case_buffer(e, 0, 64, host), image = plane(e, 0, &rgba, 4, 4);
    cl_event garbage = (cl_event)0xdeadbeef0;
    GIVES(CL_INVALID_COMMAND_QUEUE, clFinish((void *)0x1234)); // invalid-handle: queue of clFinish is 0x1234, which is no OpenCL object
    GIVES(CL_INVALID_COMMAND_QUEUE, clFlush((void *)e->context)); // invalid-handle: is context#1, not a queue
    GIVES(CL_INVALID_DEVICE, clGetDeviceInfo((void *)host, CL_DEVICE_NAME, 9, host, NULL)); // invalid-handle: no OpenCL object
    GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(q, (void *)&buffer, 1, 0, 4, host, NO_EVENTS)); // invalid-handle: a variable that holds buffer#1
    GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(q, image, 1, 0, 4, host, NO_EVENTS)); // invalid-handle: is image#1, not a buffer
    GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject((void *)q)); // invalid-handle: is queue#1, not a memory object
    GIVES(CL_INVALID_EVENT_WAIT_LIST, clEnqueueMarkerWithWaitList(q, 1, &garbage, NULL)); // invalid-handle: wait_list[0]
    GIVES(CL_INVALID_EVENT, clWaitForEvents(1, &garbage)); // invalid-handle: 0xdeadbeef0

    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (size_t)e->device, 0};
    GIVES(CL_INVALID_PLATFORM, (clCreateContext(properties, 1, &e->device, NULL, NULL, &err), err)); // invalid-handle: CL_CONTEXT_PLATFORM of clCreateContext is device#1
    cl_image_desc line = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 4, .buffer = buffer};
    CHECK(clReleaseMemObject(clCreateImage(e->context, 0, &rgba, &line, NULL, &err)));
    CHECK(clReleaseMemObject(buffer));
    GIVES(CL_INVALID_IMAGE_DESCRIPTOR, (clCreateImage(e->context, 0, &rgba, &line, NULL, &err), err)); // use-after-release: image_desc->buffer
}

static void releases(case_env *e)
{
    cl_mem buffer = case_buffer(e, 0, 64, host);
    CHECK(clRetainMemObject(buffer));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseMemObject(buffer));
    cl_mem successor = case_buffer(e, 0, 64, host);
    GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(buffer)); // use-after-release: buffer#2, which has already been released
    GIVES(CL_INVALID_MEM_OBJECT, clRetainMemObject(buffer)); // use-after-release: buffer#2 was released here

    cl_mem part = clCreateSubBuffer(successor, 0, CL_BUFFER_CREATE_TYPE_REGION, XYZ(0, 16), &err), parent;
    CHECK(clReleaseMemObject(successor));
    CHECK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL));
    CHECK(clRetainMemObject(parent));
    CHECK(clReleaseMemObject(parent));
    GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(successor)); // use-after-release: only buffer#4 keeps it alive
    CHECK(clEnqueueReadBuffer(e->queue, part, 1, 0, 16, host, NO_EVENTS));

    cl_event event;
    CHECK(clEnqueueMarkerWithWaitList(e->queue, 0, NULL, &event));
    CHECK(clReleaseEvent(event));
    GIVES(CL_INVALID_EVENT, clWaitForEvents(1, &event)); // use-after-release: event#1 was created here
    case_env gone = case_open();
    case_close(&gone, 0);
    GIVES(CL_INVALID_COMMAND_QUEUE, clFinish(gone.queue)); // use-after-release: queue#2
    GIVES(CL_INVALID_CONTEXT, (clCreateBuffer(gone.context, 0, 4, NULL, &err), err)); // use-after-release: context#2
}

static void arguments(case_env *e)
{
    cl_kernel k = e->kernel;
    cl_mem buffer = case_buffer(e, 0, 64, host), none = NULL;
    void *pointer = host;
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 0, sizeof pointer, &pointer)); // invalid-handle: argument 0 (v) of kernel clear is 0x
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 0, sizeof buffer, buffer)); // invalid-handle: itself, and not the address
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 0, sizeof e->context, &e->context)); // invalid-handle: context#1, not a memory object
    CHECK(clSetKernelArg(k, 0, sizeof none, &none));
    CHECK(clSetKernelArg(k, 0, sizeof none, NULL));
    CHECK(clSetKernelArg(k, 0, sizeof buffer, &buffer));
    CHECK(clReleaseMemObject(buffer));
    GIVES(CL_INVALID_KERNEL_ARGS, clEnqueueTask(e->queue, k, NO_EVENTS)); // use-after-release: argument 0 was set here
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 0, sizeof buffer, &buffer)); // use-after-release: which has been released
}

static void shared_memory(case_env *e)
{
    cl_kernel k = e->kernel;
    char *shared = clSVMAlloc(e->context, CL_MEM_READ_WRITE, 64, 0);
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 0, sizeof shared, &shared)); // invalid-handle: through clSetKernelArgSVMPointer
    GIVES(CL_INVALID_ARG_VALUE, clSetKernelArgSVMPointer(k, 0, host)); // invalid-handle: in no live allocation
    CHECK(clSetKernelArgSVMPointer(k, 0, shared + 16));
    clSVMFree(e->context, shared + 16); // invalid-handle: points 16 bytes into svm#1
    clSVMFree(e->context, NULL);
    clSVMFree(e->context, shared);
    clSVMFree(e->context, shared); // use-after-release: svm#1 was freed here
    GIVES(CL_INVALID_VALUE, clEnqueueSVMFree(e->queue, 1, (void **)&shared, NULL, NULL, NO_EVENTS)); // use-after-release: svm_pointers[0]
    GIVES(CL_INVALID_KERNEL_ARGS, clEnqueueTask(e->queue, k, NO_EVENTS)); // use-after-release: is svm#1
}

int main(void)
{
    case_env e = case_open();
    case_build(&e, "kernel void clear(global int *v) { v[0] = 0; }", "clear");
    unknown_and_mixed_up(&e);
    releases(&e);
    arguments(&e);
    shared_memory(&e);
    puts("done");
}
