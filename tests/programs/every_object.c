// A correct program whose threads make, use and release every kind of OpenCL object, and check each result.
//
// Usage: every_object [THREADS [ROUNDS [REPEATS]]]. A round has a context and programs of its own, and repeats
// the uses of the smaller objects. ROUNDS may be a time, such as 600s; the first thread then prints the
// process's memory after each of its rounds. A call that fails is tried once more.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SIDE = 16, N = SIDE * SIDE, BYTES = N * sizeof(int) };

static const char *source =
    "kernel void reverse(global int *v, int add) {\n"
    "    local int kept[16];\n"
    "    kept[get_local_id(0)] = v[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    v[get_global_id(0)] = kept[15 - get_local_id(0)] + add;\n"
    "}\n"
    "kernel void shift(read_only image2d_t in, write_only image2d_t out, sampler_t s) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagei(out, at, read_imagei(in, s, at + (int2)(1, 0)));\n"
    "}\n";

#define NO_EVENTS 0, NULL, NULL
#define TRY(call) for (int tries = 0; is_retried((call), #call, tries++);)
// For a call that ends in `&err`.
#define MAKE(result, call) for (int tries = 0; result = call, is_retried(err, #call, tries++);)
#define EXPECT(condition) ((condition) ? 0 : (printf("wrong: %s\n", #condition), fflush(stdout), _exit(1), 0))

static int is_retried(cl_int code, const char *call, int tries)
{
    if (code != CL_SUCCESS)
        fprintf(stderr, "program: %.*s gave %d\n", (int)strcspn(call, "("), call, code);
    if (code != CL_SUCCESS && tries > 0)
        exit(2);
    return code != CL_SUCCESS;
}

static cl_device_id device;
static int counting[N];
static _Thread_local cl_int err;
static _Thread_local cl_context context;
static _Thread_local cl_command_queue queue;
static _Thread_local cl_program program;

static cl_mem new_buffer(cl_mem_flags flags, void *contents)
{
    cl_mem buffer;
    MAKE(buffer, clCreateBuffer(context, flags, BYTES, contents, &err));
    return buffer;
}

// `memory` is a buffer, or else SVM. The caller releases the event.
static cl_event reverse(void *memory, int is_svm, size_t items, cl_event after)
{
    cl_kernel kernel;
    cl_event done;
    MAKE(kernel, clCreateKernel(program, "reverse", &err));
    if (is_svm)
        TRY(clSetKernelArgSVMPointer(kernel, 0, memory));
    else
        TRY(clSetKernelArg(kernel, 0, sizeof memory, &memory));
    TRY(clSetKernelArg(kernel, 1, sizeof(int), &(int){1000}));
    TRY(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){SIDE}, !!after, after ? &after : NULL, &done));
    TRY(clReleaseKernel(kernel));
    return done;
}

static void await(cl_event event)
{
    TRY(clWaitForEvents(1, &event));
    TRY(clReleaseEvent(event));
}

static void expect_reversed(const int *values, int from)
{
    for (int i = 0; i < N; i++)
        EXPECT(values[i] == (i < from ? i : (i ^ (SIDE - 1)) + 1000));
}

static void read_and_release(cl_mem buffer, int from)
{
    int values[N];
    TRY(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, values, NO_EVENTS));
    expect_reversed(values, from);
    TRY(clReleaseMemObject(buffer));
}

static void buffers(void)
{
    cl_mem buffer = new_buffer(0, NULL);
    TRY(clRetainMemObject(buffer));
    TRY(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, counting, NO_EVENTS));
    TRY(clReleaseMemObject(buffer));
    await(reverse(buffer, 0, N, NULL));
    read_and_release(buffer, 0);
}

static void sub_buffers(void)
{
    cl_mem buffer = new_buffer(CL_MEM_COPY_HOST_PTR, counting), part;
    cl_buffer_region half = {BYTES / 2, BYTES / 2};
    MAKE(part, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, &err));
    await(reverse(part, 0, N / 2, NULL));
    TRY(clReleaseMemObject(part));
    read_and_release(buffer, N / 2);
}

static void maps(void)
{
    cl_mem buffer = new_buffer(0, NULL);
    int *values;
    MAKE(values, clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS, &err));
    memcpy(values, counting, BYTES);
    TRY(clEnqueueUnmapMemObject(queue, buffer, values, NO_EVENTS));
    await(reverse(buffer, 0, N, NULL));
    MAKE(values, clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, NO_EVENTS, &err));
    expect_reversed(values, 0);
    TRY(clEnqueueUnmapMemObject(queue, buffer, values, NO_EVENTS));
    TRY(clFinish(queue));
    TRY(clReleaseMemObject(buffer));
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *called)
{
    sem_post(called);
}

static void CL_CALLBACK on_destruction(cl_mem buffer, void *storage)
{
    free(storage);
}

static void user_events_and_callbacks(void)
{
    void *storage = memcpy(aligned_alloc(128, BYTES), counting, BYTES);
    cl_mem buffer = new_buffer(CL_MEM_USE_HOST_PTR, storage);
    TRY(clSetMemObjectDestructorCallback(buffer, on_destruction, storage));
    cl_event gate;
    MAKE(gate, clCreateUserEvent(context, &err));
    cl_event done = reverse(buffer, 0, N, gate);
    sem_t called;
    sem_init(&called, 0, 0);
    TRY(clSetEventCallback(done, CL_COMPLETE, on_event, &called));
    TRY(clSetUserEventStatus(gate, CL_COMPLETE));
    await(done);
    sem_wait(&called);
    TRY(clReleaseEvent(gate));
    read_and_release(buffer, 0);
}

static void images_and_samplers(void)
{
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    cl_sampler_properties clamps[] = {CL_SAMPLER_NORMALIZED_COORDS, 0, CL_SAMPLER_ADDRESSING_MODE,
                                      CL_ADDRESS_CLAMP_TO_EDGE, CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST, 0};
    size_t origin[3] = {0}, region[3] = {SIDE, SIDE, 1};
    cl_mem in, out;
    cl_sampler sampler;
    cl_kernel kernel;
    int values[N];
    MAKE(in, clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape, counting, &err));
    MAKE(out, clCreateImage(context, CL_MEM_WRITE_ONLY, &format, &shape, NULL, &err));
    MAKE(sampler, clCreateSamplerWithProperties(context, clamps, &err));
    MAKE(kernel, clCreateKernel(program, "shift", &err));
    TRY(clSetKernelArg(kernel, 0, sizeof in, &in));
    TRY(clSetKernelArg(kernel, 1, sizeof out, &out));
    TRY(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
    TRY(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, region, (size_t[]){SIDE, 1}, NO_EVENTS));
    TRY(clEnqueueReadImage(queue, out, CL_TRUE, origin, region, 0, 0, values, NO_EVENTS));
    for (int i = 0; i < N; i++)
        EXPECT(values[i] == i + (i % SIDE < SIDE - 1));
    TRY(clReleaseKernel(kernel));
    TRY(clReleaseSampler(sampler));
    TRY(clReleaseMemObject(in));
    TRY(clReleaseMemObject(out));
}

static void shared_virtual_memory(void)
{
    int *values;
    TRY((values = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0)) ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
    TRY(clEnqueueSVMMemcpy(queue, CL_TRUE, values, counting, BYTES, NO_EVENTS));
    await(reverse(values, 1, N, NULL));
    TRY(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, values, BYTES, NO_EVENTS));
    expect_reversed(values, 0);
    TRY(clEnqueueSVMUnmap(queue, values, NO_EVENTS));
    TRY(clFinish(queue));
    clSVMFree(context, values);
}

static void rebuild_from_binary(void)
{
    size_t size;
    TRY(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    TRY(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    TRY(clReleaseProgram(program));
    MAKE(program, clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &err));
    free((void *)binary);
    TRY(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
}

static void one_round(int repeats)
{
    MAKE(context, clCreateContext(NULL, 1, &device, NULL, NULL, &err));
    MAKE(queue, clCreateCommandQueueWithProperties(context, device, NULL, &err));
    MAKE(program, clCreateProgramWithSource(context, 1, &source, NULL, &err));
    TRY(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    for (int i = 0; i < repeats; i++) {
        buffers();
        sub_buffers();
        maps();
        user_events_and_callbacks();
        images_and_samplers();
        shared_virtual_memory();
    }
    rebuild_from_binary();
    buffers();
    TRY(clReleaseProgram(program));
    TRY(clReleaseCommandQueue(queue));
    TRY(clReleaseContext(context));
}

static long limit = 1, repeats = 1;
static int is_timed;
static time_t start;
static atomic_long rounds_done;

static void print_memory(void)
{
    long pages = 0;
    FILE *statm = fopen("/proc/self/statm", "r");
    EXPECT(fscanf(statm, "%*d %ld", &pages) == 1);
    fclose(statm);
    struct mallinfo2 heap = mallinfo2();
    printf("seconds %ld rounds %ld resident %ld heap %zu\n", (long)(time(NULL) - start), (long)rounds_done,
           pages * getpagesize(), heap.uordblks + heap.hblkhd);
}

static void *round_in_a_new_thread(void *unused)
{
    one_round(repeats);
    return NULL;
}

// Threads come and go too, since each has state of its own in a driver and in clgdb.
static void *work(void *is_first)
{
    for (long round = 0; (is_timed ? time(NULL) - start : round) < limit; round++) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, round_in_a_new_thread, NULL) == 0);
        pthread_join(thread, NULL);
        rounds_done++;
        if (is_timed && is_first)
            print_memory();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 1;
    limit = argc > 2 ? atol(argv[2]) : limit;
    is_timed = argc > 2 && strchr(argv[2], 's');
    repeats = argc > 3 ? atol(argv[3]) : repeats;
    start = time(NULL);
    for (int i = 0; i < N; i++)
        counting[i] = i;
    cl_platform_id platform;
    TRY(clGetPlatformIDs(1, &platform, NULL));
    TRY(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    pthread_t threads[count];
    for (int i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, i == 0 ? &count : NULL) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
}
