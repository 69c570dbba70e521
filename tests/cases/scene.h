// What the cases about memory and threads share: one buffer of N ints, and short forms of the calls on it.
//
// Each faulty case has a twin, `ok-NAME.c`, which includes it with CORRECT set to 1.
#ifndef SCENE_H
#define SCENE_H

#define _GNU_SOURCE
#include "case.h"
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#ifndef CORRECT
#define CORRECT 0
#endif

enum { N = 1024, BYTES = N * sizeof(int) };

static case_env e;
static cl_mem buffer;
static cl_int err;
static int data[N], result[N];

// Macros, so that a finding names the case's own line.
#define WRITE(queue, blocking, from, ...) \
    CHECK(clEnqueueWriteBuffer(queue, buffer, blocking, 0, BYTES, from, __VA_ARGS__))
#define READ(queue, blocking, to, ...) CHECK(clEnqueueReadBuffer(queue, buffer, blocking, 0, BYTES, to, __VA_ARGS__))
#define MAP(object, flags, offset, size) \
    ((int *)clEnqueueMapBuffer(e.queue, object, CL_TRUE, flags, offset, size, NO_EVENTS, NULL))
#define UNMAP(object, pointer) CHECK(clEnqueueUnmapMemObject(e.queue, object, pointer, NO_EVENTS))
#define LAUNCH(queue, ...) CHECK(clEnqueueNDRangeKernel(queue, e.kernel, 1, NULL, &(size_t){16}, NULL, __VA_ARGS__))
#define SET(index, value) CHECK(clSetKernelArg(e.kernel, index, sizeof value, &value))
#define NO_EVENTS 0, NULL, NULL
#define AFTER(event) 1, &event, NULL

// The buffer starts with 0, 1, 2 and so on.
static inline void scene_open(void)
{
    e = case_open();
    for (int i = 0; i < N; i++)
        data[i] = i;
    buffer = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, data);
}

// Builds `add(out, in, step)`, with the buffer as both `out` and `in`. Neither is declared const.
static inline void scene_build(void)
{
    case_build(&e,
               "kernel void add(global int *out, global int *in, int step)\n"
               "{ out[get_global_id(0)] = in[get_global_id(0)] + step; }\n",
               "add");
    int step = 1;
    SET(0, buffer);
    SET(1, buffer);
    SET(2, step);
}

static inline cl_command_queue new_queue(cl_command_queue_properties properties)
{
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, properties, &err);
    CHECK(err);
    return queue;
}

static inline void close_queue(cl_command_queue queue)
{
    CHECK(clFinish(queue));
    CHECK(clReleaseCommandQueue(queue));
}

static inline cl_mem part_of_buffer(size_t origin, size_t size)
{
    cl_buffer_region region = {origin, size};
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
    CHECK(err);
    return part;
}

// 32 x 32 pixels of one int each, numbered like the buffer's elements.
static inline cl_mem new_image(void)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 32};
    cl_mem image = clCreateImage(e.context, CL_MEM_COPY_HOST_PTR, &format, &shape, data, &err);
    CHECK(err);
    return image;
}

// A user event that holds commands back, as a busy device would, so that nothing depends on timing.
static inline cl_event new_gate(void)
{
    cl_event gate = clCreateUserEvent(e.context, &err);
    CHECK(err);
    return gate;
}

static inline void open_gate(cl_event gate)
{
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clReleaseEvent(gate));
}

static inline pthread_t start_thread(void *(*body)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL));
    return thread;
}

static inline int scene_close(int wrong)
{
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, wrong);
}

#endif
