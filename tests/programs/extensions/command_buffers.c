// Command buffers, with the signatures of whichever version the driver has.
#include "extension.h"

static const char *source =
    "__kernel void add(__global int *v, int amount)\n"
    "{\n"
    "    v[get_global_id(0)] += amount; /* <-- here */\n"
    "}\n";

enum { MUTABLE = 2 };

static cl_command_buffer_khr commands;
static cl_ulong updatable_fields;

static cl_version version(void)
{
    cl_name_version all[128] = {0};
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof all, all, NULL));
    cl_name_version *found = all;
    while (strcmp(found->name, "cl_khr_command_buffer") != 0)
        found++;
    return found->version;
}

// Every argument is passed as a whole word, so one function type serves for all commands.
static void record_words(const char *name, size_t count, const size_t *given, cl_uint *point)
{
    size_t w[16] = {(size_t)commands}, at = version() >= CL_MAKE_VERSION(0, 9, 5) ? 3 : 2;
    memcpy(w + at, given, count * sizeof *given);
    w[at + count + 2] = (size_t)point;
    cl_int (*function)(size_t, ...) = look_up(name);
    CHECK(function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15]));
}

#define W (size_t)
#define RECORD(name, point, ...) \
    record_words(#name, sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), (size_t[]){__VA_ARGS__}, point)

static void begin(cl_ulong flags)
{
    cl_int err;
    cl_ulong properties[] = {CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0};
    commands = EXTENSION(clCreateCommandBufferKHR)(1, &e.queue, flags ? properties : NULL, &err);
    CHECK(err);
}

static cl_uint record_add(cl_mem buffer, cl_int amount, const cl_uint *after, cl_mutable_command_khr *handle)
{
    cl_uint point;
    cl_ulong updatable[] = {CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, updatable_fields, 0};
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof amount, &amount));
    CHECK(EXTENSION(clCommandNDRangeKernelKHR)(commands, NULL, handle ? updatable : NULL, e.kernel, 1, NULL, &items,
                                               (size_t[]){1}, after != NULL, after, &point, handle));
    return point;
}

static void finalize(void) { CHECK(EXTENSION(clFinalizeCommandBufferKHR)(commands)); }
static void release(void) { CHECK(EXTENSION(clReleaseCommandBufferKHR)(commands)); }

static cl_int enqueue(cl_event *wait, cl_event *event)
{
    return EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, commands, wait != NULL, wait, event);
}

static cl_uint state(void)
{
    cl_uint state;
    CHECK(EXTENSION(clGetCommandBufferInfoKHR)(commands, CL_COMMAND_BUFFER_STATE_KHR, sizeof state, &state, NULL));
    return state;
}

// Two launches of one kernel keep their own arguments. What was passed by pointer, or released, is not needed later.
static void mixed(void)
{
    cl_mem a = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL), b = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    cl_int pattern = 5;
    size_t from[3] = {0}, to[3] = {8}, region[3] = {8, 1, 1};
    begin(0);
    RECORD(clCommandFillBufferKHR, NULL, W a, W &pattern, sizeof pattern, 0, BYTES);
    record_add(a, 10, NULL, NULL);
    RECORD(clCommandCopyBufferKHR, NULL, W a, W b, 0, 0, BYTES);
    record_words("clCommandBarrierWithWaitListKHR", 0, from, NULL);
    record_add(b, 100, NULL, NULL);
    RECORD(clCommandCopyBufferRectKHR, NULL, W a, W b, W from, W to, W region, 0, 0, 0, 0);
    finalize();
    pattern = to[0] = region[0] = 0;
    CHECK(clReleaseMemObject(a));
    CHECK(clReleaseKernel(e.kernel));
    e.kernel = NULL;
    for (int round = 0; round < 2; round++) {
        CHECK(enqueue(NULL, NULL));
        print_buffer(b);
    }
    release();
    CHECK(clReleaseMemObject(b));
}

// What a command buffer has written counts as written for a later launch.
static void fills_only(void)
{
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    cl_int five = 5;
    begin(0);
    RECORD(clCommandFillBufferKHR, NULL, W buffer, W &five, sizeof five, 0, BYTES);
    finalize();
    CHECK(enqueue(NULL, NULL));
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof five, &five));
    launch(0, NULL);
    print_buffer(buffer);
    release();
    CHECK(clReleaseMemObject(buffer));
}

// The errors, states and event of a command buffer that waits for the host.
static void held(void)
{
    cl_mem buffer = counting_buffer();
    cl_event gate = clCreateUserEvent(e.context, NULL), done;
    cl_command_type type;
    cl_int status;
    begin(0);
    record_add(buffer, 10, NULL, NULL);
    printf("early: %d in state %u\n", enqueue(NULL, NULL), state());
    finalize();
    CHECK(enqueue(&gate, &done));
    CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    printf("complete %d, state %u\n", status == CL_COMPLETE, state());
    printf("again: %d\n", enqueue(NULL, NULL));
    fprintf(stderr, "type %#x\n", type);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &done));
    print_buffer(buffer);
    release();
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseEvent(done));
    CHECK(clReleaseMemObject(buffer));
}

// Sync points order the commands, and an unrelated command that waits for the host holds none of them up.
static void out_of_order(void)
{
    cl_int err, zero = 0, values[N];
    CHECK(clReleaseCommandQueue(e.queue));
    e.queue = clCreateCommandQueue(e.context, e.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &err);
    CHECK(err);
    cl_mem buffer = counting_buffer(), other = counting_buffer();
    cl_event gate = clCreateUserEvent(e.context, NULL), done, read;
    begin(0);
    cl_uint first = record_add(buffer, 10, NULL, NULL);
    record_add(buffer, 100, &first, NULL);
    finalize();
    CHECK(clEnqueueFillBuffer(e.queue, other, &zero, sizeof zero, 0, BYTES, 1, &gate, NULL));
    CHECK(enqueue(NULL, &done));
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_FALSE, 0, BYTES, values, 1, &done, &read));
    CHECK(clWaitForEvents(1, &read));
    CHECK(clReleaseEvent(read));
    print(values);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(e.queue));
    release();
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseEvent(done));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseMemObject(other));
}

static void update_to(size_t global, cl_uint new_arguments)
{
    typedef struct { cl_uint index; size_t size; const void *value; } value;
    cl_mem first = counting_buffer(), second = counting_buffer();
    cl_int amount = 100;
    value values[] = {{0, sizeof second, &second}, {1, sizeof amount, &amount}};
    struct {
        cl_mutable_command_khr command;
        cl_uint values, pointers, infos, dimensions;
        const value *value_list, *pointer_list, *info_list;
        const size_t *offset, *global, *local;
    } change = {.values = new_arguments, .value_list = new_arguments ? values : NULL, .dimensions = 1, .global = &global};
    updatable_fields = CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR | (new_arguments ? CL_MUTABLE_DISPATCH_ARGUMENTS_KHR : 0);
    begin(MUTABLE);
    record_add(first, 10, NULL, &change.command);
    finalize();
    CHECK(enqueue(NULL, NULL));
    CHECK(clFinish(e.queue));
    cl_int (*update)(cl_command_buffer_khr, cl_uint, const cl_uint *, void **) = look_up("clUpdateMutableCommandsKHR");
    CHECK(update(commands, 1, (cl_uint[]){0}, (void *[]){&change}));
    CHECK(enqueue(NULL, NULL));
    print_buffer(first);
    print_buffer(second);
    release();
    CHECK(clReleaseMemObject(first));
    CHECK(clReleaseMemObject(second));
}

static void updated(void) { update_to(N, 2); }
static void resized(void) { update_to(N - 1, 0); }
static void resized_too_far(void) { update_to(N + 1, 0); }

static void remapped(void)
{
    cl_int err;
    cl_mem buffer = counting_buffer();
    cl_command_queue other = clCreateCommandQueue(e.context, e.device, 0, NULL);
    begin(0);
    record_add(buffer, 10, NULL, NULL);
    finalize();
    cl_command_buffer_khr (*remap)(cl_command_buffer_khr, cl_bool, cl_uint, cl_command_queue *, cl_uint, void *, void *,
                                   cl_int *) = look_up("clRemapCommandBufferKHR");
    cl_command_buffer_khr copy = remap(commands, CL_FALSE, 1, &other, 0, NULL, NULL, &err);
    CHECK(err);
    release();
    commands = copy;
    CHECK(enqueue(NULL, NULL));
    CHECK(clFinish(other));
    print_buffer(buffer);
    release();
    CHECK(clReleaseCommandQueue(other));
    CHECK(clReleaseMemObject(buffer));
}

static void with_unknown_command(void)
{
    cl_mem buffer = counting_buffer();
    begin(0);
    record_add(buffer, 10, NULL, NULL);
    CHECK(((cl_int(*)(cl_command_buffer_khr))look_up("clCommandNothingTEST"))(commands));
    finalize();
    CHECK(enqueue(NULL, NULL));
    print_buffer(buffer);
    release();
    CHECK(clReleaseMemObject(buffer));
}

static void count_in_variable(int launches_before_recording)
{
    static const char *counting =
        "__global int count;\n"
        "__kernel void add(__global int *v, int amount) { if (get_global_id(0) == 0) *v = count += amount; }\n";
    cl_mem buffer = counting_buffer();
    cl_int one = 1;
    CHECK(clReleaseKernel(e.kernel));
    CHECK(clReleaseProgram(e.program));
    e.program = clCreateProgramWithSource(e.context, 1, &counting, NULL, NULL);
    CHECK(clBuildProgram(e.program, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "add", NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof one, &one));
    for (int i = 0; i < launches_before_recording; i++)
        launch(0, NULL);
    begin(0);
    cl_int values[N], (*read)(void *, ...) = look_up("clCommandReadBufferPOCL");
    record_add(buffer, 10, NULL, NULL);
    CHECK(read(commands, NULL, buffer, W 0, W BYTES, values, 0, NULL, NULL, NULL));
    finalize();
    launch(0, NULL);
    CHECK(enqueue(NULL, NULL));
    print_buffer(buffer);
    release();
    CHECK(clReleaseMemObject(buffer));
}

static void variable_recorded_first(void) { count_in_variable(0); }
static void variable_launched_first(void) { count_in_variable(1); }

static void leaked(void) { begin(0); }

static void released_twice(void)
{
    begin(0);
    release();
    printf("%d\n", EXTENSION(clReleaseCommandBufferKHR)(commands));
}

int main(int count, char **arguments)
{
    e = case_open();
    case_build(&e, source, "add");
    SCENE(mixed);
    SCENE(fills_only);
    SCENE(held);
    SCENE(out_of_order);
    SCENE(updated);
    SCENE(resized);
    SCENE(resized_too_far);
    SCENE(remapped);
    SCENE(with_unknown_command);
    SCENE(variable_recorded_first);
    SCENE(variable_launched_first);
    SCENE(leaked);
    SCENE(released_twice);
    return 2;
}
