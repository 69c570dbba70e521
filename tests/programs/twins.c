// Launches correct kernels in many ways, and prints what a program can see of them.
//   twins SCENARIO [overrun]
// With `overrun`, one launch has a work-item too many.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { N = 64, BYTES = N * sizeof(int) };

static const char *SOURCE =
    // Only the engine can tell that its array is written.
    "kernel void add(global int *out, int step) {\n"
    "    int steps[2];\n"
    "    steps[1] = step * get_global_size(0) / get_global_size(0); // A division asks for the engine.\n"
    "    out[get_global_id(0)] += steps[1]; // <-- add\n"
    "}\n"
    "kernel void maybe(global int *out, global int *extra, int use) {\n"
    "    out[get_global_id(0)] = use ? *extra : extra == 0; // <-- maybe\n"
    "}\n"
    "kernel void staged(global int *out, local int *tile) {\n"
    "    tile[get_local_id(0)] = get_local_size(0); // <-- staged\n"
    "    out[get_global_id(0)] = get_local_id(0) ? 0 : tile[0];\n"
    "}\n"
    "kernel void stored(global ulong *address, int step) {\n"
    "    ((global int *)*address)[get_global_id(0)] += step; // <-- stored\n"
    "}\n"
    "kernel void say(global int *out) {\n"
    "    printf(\"item %d\\n\", out[63 + get_global_id(0)]); // <-- say\n"
    "}\n"
    "kernel void crowded(global int *out, local int *all) {\n"
    "    all[get_local_id(0)] = 5;\n"
    "    if (out[get_local_id(0)] >= 0) barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[32 + get_local_id(0)] = all[0];\n"
    "}\n"
    // It keeps many values in registers.
    "kernel void heavy(global int *out) {\n"
    "    int i = get_global_id(0), v[40];\n"
    "    for (int k = 0; k < 40; k++) v[k] = i + k;\n"
    "    for (int turn = 0; turn < (out[64 - get_num_groups(0)] & 7); turn++)\n"
    "        for (int k = 0; k < 40; k++) v[k] += v[(k + 7) % 40] ^ out[(v[k] & 31) + 1];\n"
    "    for (int k = 1; k < 40; k++) v[0] ^= v[k];\n"
    "    if (i == 0) out[get_num_groups(0) > 1 ? 64 : 0] = v[0]; // <-- heavy\n"
    "}\n";

static const char *IMAGE_SOURCE =
    "kernel void paint(write_only image2d_t image) {\n"
    "    write_imagei(image, (int2)(get_global_id(0), 0), (int4)(get_global_id(0))); // <-- paint\n"
    "}\n";

static const char *VARIABLE_SOURCE =
    "global int total = 0;\n"
    "kernel void count(global int *out) { total += 5; }\n"
    "kernel void tell(global int *out) { out[get_global_id(0) * 64] = total; } // <-- tell\n";

#define SET(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof value, &value))
#define NO_EVENTS 0, NULL, NULL

static case_env e;
static cl_mem buffer;
static int data[2 * N], overrun, step = 1;
static cl_int err;

static void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event *after, cl_event *event)
{
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, after != NULL, after, event)); // <-- call
}

static cl_command_queue new_queue(cl_command_queue_properties properties)
{
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, properties, &err);
    CHECK(err);
    return queue;
}

static void use(const char *name)
{
    CHECK(clReleaseKernel(e.kernel));
    e.kernel = clCreateKernel(e.program, name, &err);
    CHECK(err);
    SET(e.kernel, 0, buffer);
}

static void rebuild(const char *source, const char *options)
{
    CHECK(clReleaseProgram(e.program));
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(e.program, 0, NULL, options, NULL, NULL));
}

static void show(const int *values) { printf("%d %d %d\n", values[0], values[N / 2], values[N - 1]); }

static void plain(void) { launch(e.queue, e.kernel, N + overrun, NULL, NULL); }

static void events(void)
{
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_event event;
    cl_uint type, arguments;
    cl_ulong start, end;
    launch(queue, e.kernel, N + overrun, NULL, &event);
    CHECK(clFinish(queue));
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(clGetKernelInfo(e.kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL));
    printf("type %x, ordered %d, arguments %u\n", type, start <= end, arguments);
    CHECK(clReleaseEvent(event) | clReleaseCommandQueue(queue));
}

// Only the 1500th launch can overrun, and its buffer is gone before the program waits.
static void many(void)
{
    for (step = 1; step <= 2500; step++) {
        cl_mem own = step == 1500 ? case_buffer(&e, CL_MEM_READ_WRITE, BYTES / 2, data) : buffer;
        SET(e.kernel, 0, own);
        SET(e.kernel, 1, step);
        launch(e.queue, e.kernel, own == buffer ? N : N / 2 + overrun, NULL, NULL);
        if (own != buffer)
            CHECK(clReleaseMemObject(own));
    }
}

static void sub_buffer(void)
{
    cl_mem whole = case_buffer(&e, CL_MEM_READ_WRITE, sizeof data, data);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, BYTES}, &err);
    SET(e.kernel, 0, part);
    plain();
    CHECK(clEnqueueReadBuffer(e.queue, whole, CL_TRUE, 0, sizeof data, data, NO_EVENTS));
    show(data + N);
    CHECK(clReleaseMemObject(part) | clReleaseMemObject(whole));
}

static void null_argument(void)
{
    use("maybe");
    CHECK(clSetKernelArg(e.kernel, 1, sizeof(cl_mem), NULL));
    SET(e.kernel, 2, overrun);
    launch(e.queue, e.kernel, N, NULL, NULL);
}

static void local_argument(void)
{
    use("staged");
    CHECK(clSetKernelArg(e.kernel, 1, (2 - overrun) * sizeof(int), NULL));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &(size_t){N}, &(size_t){2}, NO_EVENTS));
}

static void image(void)
{
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = N / 4, .image_height = 1};
    cl_mem image = clCreateImage(e.context, 0, &(cl_image_format){CL_RGBA, CL_SIGNED_INT32}, &shape, NULL, &err);
    CHECK(err);
    rebuild(IMAGE_SOURCE, "");
    CHECK(clReleaseKernel(e.kernel));
    e.kernel = clCreateKernel(e.program, "paint", &err);
    SET(e.kernel, 0, image);
    launch(e.queue, e.kernel, N / 4 + overrun, NULL, NULL);
    size_t origin[3] = {0}, region[3] = {N / 4, 1, 1};
    CHECK(clEnqueueReadImage(e.queue, image, CL_TRUE, origin, region, 0, 0, data, NO_EVENTS));
    show(data);
    CHECK(clReleaseMemObject(image));
}

// The kernel gets the second half of an allocation, as an argument or through memory.
static void on_svm(int is_stored)
{
    int *shared = clSVMAlloc(e.context, CL_MEM_READ_WRITE, sizeof data, 0), *half = shared + N;
    cl_mem address = case_buffer(&e, CL_MEM_READ_ONLY, sizeof half, &half);
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_TRUE, shared, data, sizeof data, NO_EVENTS));
    if (is_stored) {
        use("stored");
        SET(e.kernel, 0, address);
        SET(e.kernel, 1, step);
        CHECK(clSetKernelExecInfo(e.kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
    } else {
        CHECK(clSetKernelArgSVMPointer(e.kernel, 0, half));
    }
    plain();
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_TRUE, data, half, BYTES, NO_EVENTS));
    show(data);
    clSVMFree(e.context, shared);
    CHECK(clReleaseMemObject(address));
}

static void svm(void) { on_svm(0); }

static void stored_pointer(void) { on_svm(1); }

static void *launch_often(void *is_first)
{
    cl_command_queue queue = new_queue(0);
    for (int turn = 0; turn < 100; turn++) {
        launch(queue, e.kernel, N + (overrun && is_first && turn == 50), NULL, NULL);
        if (turn % 7 == 0)
            CHECK(clFinish(queue));
    }
    CHECK(clFinish(queue) | clReleaseCommandQueue(queue));
    return NULL;
}

// Adding 0 gives the same results in any order.
static void threads(void)
{
    pthread_t others[3];
    step = 0;
    SET(e.kernel, 1, step);
    for (int i = 0; i < 3; i++)
        pthread_create(&others[i], NULL, launch_often, NULL);
    launch_often(&step);
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
}

// The launch keeps the arguments that it was enqueued with.
static void held(void)
{
    cl_event gate = clCreateUserEvent(e.context, NULL);
    launch(e.queue, e.kernel, N + overrun, &gate, NULL);
    step = 10;
    SET(e.kernel, 1, step);
    launch(e.queue, e.kernel, N, NULL, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
}

static void out_of_order(void)
{
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event first, second;
    launch(queue, e.kernel, N, NULL, &first);
    launch(queue, e.kernel, N + overrun, &first, &second);
    CHECK(clWaitForEvents(1, &second));
    CHECK(clReleaseEvent(first) | clReleaseEvent(second) | clReleaseCommandQueue(queue));
}

static void printing(void)
{
    use("say");
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, &(size_t){overrun}, &(size_t){1}, NULL, NO_EVENTS));
    CHECK(clFinish(e.queue));
}

static void task(void)
{
    CHECK(clEnqueueTask(e.queue, e.kernel, NO_EVENTS));
    plain();
}

static void largest_group(void)
{
    size_t group;
    use("heavy");
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL));
    group = group > 1024 ? 1024 : group;
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &(size_t){group << overrun}, &group, NO_EVENTS));
}

// A driver may keep a few bytes for itself.
static void full_local_memory(void)
{
    cl_ulong size;
    use("crowded");
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof size, &size, NULL));
    CHECK(clSetKernelArg(e.kernel, 1, size - 16, NULL));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &(size_t){4}, &(size_t){4}, NO_EVENTS));
}

static void variables(void)
{
    rebuild(VARIABLE_SOURCE, "-cl-std=CL2.0");
    use("count");
    launch(e.queue, e.kernel, 1, NULL, NULL);
    use("tell");
    launch(e.queue, e.kernel, 1 + overrun, NULL, NULL);
}

static void refused(void)
{
    size_t items = N, group = 7;
    printf("%d\n", clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, &group, NO_EVENTS));
    plain();
}

static void cancelled(void)
{
    cl_event gate = clCreateUserEvent(e.context, NULL), event;
    launch(e.queue, e.kernel, N, &gate, &event);
    CHECK(clSetUserEventStatus(gate, -1));
    clWaitForEvents(1, &event);
    exit(0);
}

static void exits_without_wait(void)
{
    plain();
    exit(0);
}

static void exits_while_held(void)
{
    cl_event gate = clCreateUserEvent(e.context, NULL);
    plain();
    launch(e.queue, e.kernel, N, &gate, NULL);
    exit(0);
}

static void killed_after_wait(void)
{
    cl_event event;
    launch(e.queue, e.kernel, N + overrun, NULL, &event);
    CHECK(clWaitForEvents(1, &event));
    raise(SIGKILL);
}

static void killed_before_wait(void)
{
    plain();
    raise(SIGKILL);
}

#define SCENARIO(name) {#name, name}
static const struct { const char *name; void (*run)(void); } SCENARIOS[] = {
    SCENARIO(plain), SCENARIO(events), SCENARIO(many), SCENARIO(sub_buffer), SCENARIO(null_argument),
    SCENARIO(local_argument), SCENARIO(image), SCENARIO(svm), SCENARIO(stored_pointer), SCENARIO(threads),
    SCENARIO(held), SCENARIO(out_of_order), SCENARIO(printing), SCENARIO(task), SCENARIO(largest_group),
    SCENARIO(variables), SCENARIO(refused), SCENARIO(cancelled), SCENARIO(exits_without_wait),
    SCENARIO(exits_while_held), SCENARIO(killed_after_wait), SCENARIO(killed_before_wait),
    SCENARIO(full_local_memory),
};

int main(int argc, char **argv)
{
    size_t index = 0;
    while (strcmp(SCENARIOS[index].name, argv[1]))
        index++;
    overrun = argc > 2;
    for (int i = 0; i < 2 * N; i++)
        data[i] = i;
    e = case_open();
    case_build(&e, SOURCE, "add");
    buffer = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, data);
    SET(e.kernel, 0, buffer);
    SET(e.kernel, 1, step);
    SCENARIOS[index].run();
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 0, BYTES, data, NO_EVENTS));
    show(data);
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, 0);
}
