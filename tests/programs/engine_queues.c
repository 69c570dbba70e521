// Ways to launch a kernel that an application must not be able to tell from the device's.
// `engine_queues NAME [KIB [whole]]` runs one, which checks its own results and prints "ok". KIB is its buffers'
// size. With "whole", a launch has a work-item for each of their elements.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>

#define EXPECT(condition) case_check(!(condition), #condition, __FILE__, __LINE__)

enum { N = 256 };

static const char *source =
    "kernel void step_on(global int *v, int by) { size_t i = get_global_id(0); v[i] = 2u * v[i] + by; }\n"
    "kernel void through(global int *a, global int *b) { size_t i = get_global_id(0); a[i] = 5; b[i] += 1; }\n"
    "kernel void is_null(global int *out, global int *maybe) { out[get_global_id(0)] = maybe == 0; }\n"
    "kernel void greet(int number) { printf(\"kernel %d\\n\", number); }\n"
    "typedef struct { global int *values; } holder;\n"
    "kernel void indirect(global holder *h) { h->values[get_global_id(0)] += 3; }\n";

static const char *image_source =
    "kernel void mirror(read_only image2d_t in, write_only image2d_t out, sampler_t s) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagei(out, at, read_imagei(in, s, (int2)(get_image_width(in) - 1 - at.x, at.y)));\n"
    "}\n";

static case_env e;
static cl_int err;
static size_t all = N;
static size_t buffer_size = N * sizeof(int);

static cl_mem counting(cl_mem_flags flags)
{
    int *v = malloc(buffer_size);
    for (size_t i = 0; i < buffer_size / sizeof *v; i++)
        v[i] = i;
    cl_mem buffer = case_buffer(&e, flags, buffer_size, v);
    free(v);
    return buffer;
}

static cl_kernel with_buffers(const char *name, cl_mem first, cl_mem second)
{
    cl_kernel kernel = clCreateKernel(e.program, name, &err);
    CHECK(clSetKernelArg(kernel, 0, sizeof first, &first));
    CHECK(clSetKernelArg(kernel, 1, sizeof second, &second));
    return kernel;
}

static cl_event step_with(cl_kernel kernel, cl_command_queue queue, cl_mem buffer, int by, cl_event after)
{
    cl_event done;
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof by, &by));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &all, NULL, !!after, after ? &after : NULL, &done));
    return done;
}

static cl_event step_on(cl_command_queue queue, cl_mem buffer, int by, cl_event after)
{
    return step_with(e.kernel, queue, buffer, by, after);
}

static int element(cl_mem buffer, size_t index)
{
    int value;
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL, NULL));
    return value;
}

static cl_int status_of(cl_event event)
{
    cl_int status;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static void user_event(void)
{
    cl_mem v = counting(0);
    cl_event gate = clCreateUserEvent(e.context, &err);
    cl_event first = step_on(e.queue, v, 1, gate);
    step_on(e.queue, v, 100, NULL);
    EXPECT(status_of(first) > CL_COMPLETE);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT(element(v, 7) == 2 * (2 * 7 + 1) + 100);
    EXPECT(status_of(first) == CL_COMPLETE);
}

static void out_of_order(void)
{
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &err);
    cl_mem held = counting(0), other = counting(0);
    cl_event gate = clCreateUserEvent(e.context, &err);
    cl_event late = step_on(queue, held, 2, step_on(queue, held, 1, gate));
    cl_event early = step_on(queue, other, 3, NULL);
    CHECK(clWaitForEvents(1, &early));
    EXPECT(element(other, 7) == 17 && status_of(late) > CL_COMPLETE);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    EXPECT(element(held, 7) == 32);
}

static void two_queues(void)
{
    cl_command_queue queues[] = {e.queue, clCreateCommandQueue(e.context, e.device, 0, &err)};
    cl_mem v = counting(0);
    cl_event last = NULL;
    int want = 7;
    for (int turn = 0; turn < 8; turn++, want = 2 * want + turn - 1)
        last = step_on(queues[turn % 2], v, turn, last);
    CHECK(clWaitForEvents(1, &last));
    EXPECT(element(v, 7) == want);
}

static sem_t called;

static void CL_CALLBACK launch_again(cl_event event, cl_int status, void *buffer)
{
    EXPECT(status == CL_COMPLETE && status_of(event) == CL_COMPLETE);
    step_on(e.queue, buffer, 100, NULL);
    sem_post(&called);
}

static void callback(void)
{
    cl_mem v = counting(0);
    cl_event gate = clCreateUserEvent(e.context, &err);
    cl_event done = step_on(e.queue, v, 1, gate);
    sem_init(&called, 0, 0);
    CHECK(clSetEventCallback(done, CL_COMPLETE, launch_again, v));
    CHECK(clReleaseEvent(done));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&called);
    EXPECT(element(v, 7) == 130);
}

static void event_facts(void)
{
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, CL_QUEUE_PROFILING_ENABLE, &err), owner;
    cl_event done = step_on(queue, counting(0), 1, NULL);
    cl_command_type type;
    cl_ulong previous = 1, time;
    CHECK(clFinish(queue));
    CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_QUEUE, sizeof owner, &owner, NULL));
    EXPECT(type == CL_COMMAND_NDRANGE_KERNEL && owner == queue);
    for (int name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++, previous = time) {
        CHECK(clGetEventProfilingInfo(done, name, sizeof time, &time, NULL));
        EXPECT(time >= previous);
    }
}

static void aliased_arguments(void)
{
    cl_mem v = counting(0);
    CHECK(clEnqueueNDRangeKernel(e.queue, with_buffers("through", v, v), 1, NULL, &all, NULL, 0, NULL, NULL));
    EXPECT(element(v, 9) == 6);
}

static cl_mem part_of(cl_mem whole, size_t first, size_t count)
{
    cl_buffer_region region = {first * sizeof(int), count * sizeof(int)};
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
    CHECK(err);
    return part;
}

static void sub_buffers(void)
{
    cl_mem whole = counting(0), middle = part_of(whole, 64, 64);
    size_t items = 64;
    cl_kernel apart = with_buffers("through", middle, part_of(whole, 192, 64));
    CHECK(clEnqueueNDRangeKernel(e.queue, apart, 1, NULL, &items, NULL, 0, NULL, NULL));
    EXPECT(element(whole, 63) == 63 && element(whole, 64) == 5 && element(whole, 128) == 128);
    EXPECT(element(whole, 200) == 201);
    cl_kernel overlapping = with_buffers("through", part_of(whole, 128, 128), part_of(whole, 128, 64));
    CHECK(clEnqueueNDRangeKernel(e.queue, overlapping, 1, NULL, &items, NULL, 0, NULL, NULL));
    EXPECT(element(whole, 130) == 6 && element(whole, 200) == 201);
}

static void released_owners(void)
{
    cl_mem whole = counting(0), wide = part_of(whole, 128, 128), narrow = part_of(whole, 128, 64);
    cl_kernel overlapping = with_buffers("through", wide, narrow);
    CHECK(clReleaseMemObject(whole) | clReleaseProgram(e.program) | clReleaseContext(e.context));
    CHECK(clEnqueueNDRangeKernel(e.queue, overlapping, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL));
    EXPECT(element(wide, 2) == 6 && element(wide, 100) == 228);
}

static void host_pointer(void)
{
    static _Alignas(128) int storage[2 * N + 1];
    for (int *v = storage; v <= storage + N + 1; v += N + 1) {
        v[7] = 20;
        cl_mem buffer = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, N * sizeof *v, v, &err);
        step_on(e.queue, buffer, 1, NULL);
        int *mapped = clEnqueueMapBuffer(e.queue, buffer, CL_TRUE, CL_MAP_READ, 0, N * sizeof *v, 0, NULL, NULL, &err);
        EXPECT(mapped == v && v[7] == 41);
        CHECK(clEnqueueUnmapMemObject(e.queue, buffer, mapped, 0, NULL, NULL));
    }
}

static void closed_to_host(void)
{
    cl_mem closed = counting(CL_MEM_HOST_NO_ACCESS), open = counting(0);
    step_on(e.queue, closed, 1, NULL);
    CHECK(clEnqueueCopyBuffer(e.queue, closed, open, 0, 0, N * sizeof(int), 0, NULL, NULL));
    EXPECT(element(open, 7) == 15);
}

static void null_argument(void)
{
    cl_mem out = counting(0);
    cl_kernel kernel = with_buffers("is_null", out, NULL);
    CHECK(clEnqueueNDRangeKernel(e.queue, kernel, 1, NULL, &all, NULL, 0, NULL, NULL));
    EXPECT(element(out, 7) == 1);
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    CHECK(clEnqueueTask(e.queue, kernel, 0, NULL, NULL));
    EXPECT(element(out, 0) == 1);
}

static void task_without_memory(void)
{
    cl_kernel kernel = clCreateKernel(e.program, "greet", &err);
    cl_event done;
    int number = 42;
    CHECK(clSetKernelArg(kernel, 0, sizeof number, &number));
    CHECK(clEnqueueTask(e.queue, kernel, 0, NULL, &done));
    CHECK(clWaitForEvents(1, &done));
}

static void *step_often(void *buffer)
{
    cl_kernel kernel = clCreateKernel(e.program, "step_on", NULL);
    for (int i = 0; i < 5; i++)
        CHECK(clReleaseEvent(step_with(kernel, e.queue, buffer, 1, NULL)));
    return NULL;
}

static void threads_on_one_queue(void)
{
    cl_mem v = counting(0);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, step_often, v);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    EXPECT(element(v, 7) == (8 << 20) - 1);
}

static long peak_kibibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void many_launches(void)
{
    cl_mem v = counting(0);
    long at_first = 0;
    for (int turn = 0; turn < 300; turn++) {
        CHECK(clReleaseEvent(step_on(e.queue, v, -7, NULL)));
        at_first = turn == 2 ? peak_kibibytes() : at_first;
    }
    size_t last = buffer_size / sizeof(int) - 1;
    EXPECT(element(v, 7) == 7 && element(v, last) == last);
    EXPECT(peak_kibibytes() - at_first < 32 << 10);
}

// A few work-items read and write far apart, also across the borders of pieces, and then one goes over all.
static void scattered_in(cl_mem_flags flags)
{
    const char *text =
        "kernel void scatter(global int *v, int step) {\n"
        "    global int *at = v + (get_global_id(0) + 1) * step - 2;\n"
        "    vstore4(vload4(0, at) + v[0] + 5, 0, at);\n"
        "}\n"
        "kernel void sweep(global int *v, int count) { for (int i = 1; i < count; i++) v[i] += 1; }\n";
    int count = buffer_size / sizeof(int), step = 3 << 14, *got = malloc(buffer_size);
    size_t items = 4, one = 1;
    cl_mem v = counting(flags), open = counting(0);
    case_build(&e, text, "scatter");
    cl_kernel kernels[] = {e.kernel, clCreateKernel(e.program, "sweep", &err)};
    for (int turn = 0; turn < 3; turn++) {
        CHECK(clSetKernelArg(kernels[turn > 0], 0, sizeof v, &v));
        CHECK(clSetKernelArg(kernels[turn > 0], 1, sizeof step, turn ? &count : &step));
        CHECK(clEnqueueNDRangeKernel(e.queue, kernels[turn > 0], 1, NULL, turn ? &one : &items, &one, 0, NULL, NULL));
    }
    CHECK(clEnqueueCopyBuffer(e.queue, v, open, 0, 0, buffer_size, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, open, CL_TRUE, 0, buffer_size, got, 0, NULL, NULL));
    for (int i = 1; i < count; i++)
        EXPECT(got[i] == i + 2 + 5 * (i + 2 >= step && (i + 2) / step <= 4 && (i + 2) % step < 4));
}

static void scattered(void)
{
    scattered_in(0);
}

static void scattered_and_closed(void)
{
    scattered_in(CL_MEM_HOST_NO_ACCESS);
}

static void refusals(void)
{
    size_t seven = 7, huge[] = {1 << 13, 1 << 13};
    cl_event done = NULL;
    EXPECT(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &all, NULL, 0, NULL, &done) == CL_INVALID_KERNEL_ARGS);
    step_on(e.queue, counting(0), 1, NULL);
    EXPECT(clEnqueueNDRangeKernel(e.queue, e.kernel, 4, NULL, &all, NULL, 0, NULL, &done) == CL_INVALID_WORK_DIMENSION);
    EXPECT(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &all, &seven, 0, NULL, &done) == CL_INVALID_WORK_GROUP_SIZE);
    printf("%d\n", clEnqueueNDRangeKernel(e.queue, e.kernel, 2, NULL, huge, huge, 0, NULL, &done));
    EXPECT(done == NULL);
}

static void shared_virtual_memory(void)
{
    int *values = clSVMAlloc(e.context, CL_MEM_READ_WRITE, 2 * N * sizeof(int), 0), by = 1;
    int **holder = clSVMAlloc(e.context, CL_MEM_READ_WRITE, sizeof values, 0);
    int ten = 10;
    CHECK(clEnqueueSVMMemFill(e.queue, values, &ten, sizeof ten, 2 * N * sizeof ten, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_TRUE, holder, &values, sizeof values, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, values + N));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof by, &by));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &all, NULL, 0, NULL, NULL));
    cl_kernel indirect = clCreateKernel(e.program, "indirect", &err);
    CHECK(clSetKernelArgSVMPointer(indirect, 0, holder));
    CHECK(clSetKernelExecInfo(indirect, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values));
    CHECK(clEnqueueNDRangeKernel(e.queue, indirect, 1, NULL, &all, NULL, 0, NULL, NULL));
    CHECK(clEnqueueSVMMap(e.queue, CL_TRUE, CL_MAP_READ, values, 2 * N * sizeof(int), 0, NULL, NULL));
    EXPECT(values[N - 1] == 13 && values[N] == 21);
    CHECK(clEnqueueSVMUnmap(e.queue, values, 0, NULL, NULL));
}

static void images(void)
{
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 3, .image_height = 2};
    int pixels[2][3][4] = {{{1}, {2}, {3}}, {{4}, {5}, {6}}};
    size_t origin[3] = {0}, region[] = {3, 2, 1};
    cl_mem in = clCreateImage(e.context, CL_MEM_COPY_HOST_PTR | CL_MEM_READ_ONLY, &format, &shape, pixels, &err);
    cl_mem out = clCreateImage(e.context, CL_MEM_WRITE_ONLY, &format, &shape, NULL, &err);
    cl_sampler sampler = clCreateSampler(e.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &err);
    // PoCL 7 has no image functions under -cl-std=CL1.2.
    e.program = clCreateProgramWithSource(e.context, 1, &image_source, NULL, &err);
    CHECK(clBuildProgram(e.program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = with_buffers("mirror", in, out);
    CHECK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
    CHECK(clEnqueueNDRangeKernel(e.queue, kernel, 2, NULL, region, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadImage(e.queue, out, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL));
    EXPECT(pixels[0][0][0] == 3 && pixels[1][2][0] == 4);
}

static void copies(void)
{
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 3, .image_height = 2};
    cl_mem from = counting(0), to = counting(0), image = clCreateImage(e.context, 0, &format, &shape, NULL, &err);
    size_t zero[3] = {0}, pixels[] = {3, 2, 1}, origin[] = {4, 1, 0}, last_row[] = {0, 15, 0}, rows[] = {8, 2, 1};
    CHECK(clEnqueueCopyBufferRect(e.queue, from, to, origin, zero, rows, 64, 0, 32, 0, 0, NULL, NULL));
    EXPECT(element(to, 0) == 17 && element(to, 2) == 2 && element(to, 9) == 34);
    CHECK(clEnqueueCopyBufferToImage(e.queue, from, image, 16, zero, pixels, 0, NULL, NULL));
    CHECK(clEnqueueCopyImageToBuffer(e.queue, image, to, zero, pixels, 928, 0, NULL, NULL));
    EXPECT(element(to, 231) == 231 && element(to, 232) == 4 && element(to, 255) == 27);
    EXPECT(clEnqueueCopyBufferRect(e.queue, from, to, last_row, zero, rows, 64, 0, 32, 0, 0, NULL, NULL) == CL_INVALID_VALUE);
    EXPECT(clEnqueueCopyImageToBuffer(e.queue, image, to, zero, pixels, 944, 0, NULL, NULL) == CL_INVALID_VALUE);
    EXPECT(!clCreateBuffer(e.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &err) && err == CL_INVALID_VALUE);
}

static void image_of_buffer(void)
{
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    cl_image_desc line = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 4, .buffer = counting(0)};
    EXPECT(clCreateImage(e.context, 0, &format, &line, NULL, &err));
}

static cl_program from_text(const char *text)
{
    return clCreateProgramWithSource(e.context, 1, &text, NULL, &err);
}

static void CL_CALLBACK take_kernel(cl_program program, void *kernel)
{
    *(cl_kernel *)kernel = clCreateKernel(program, "step_on", NULL);
    sem_post(&called);
}

static void compile_and_link(void)
{
    const char *name = "parts/factor.h";
    cl_program header = from_text("int scaled(int x);\n#define FACTOR 10\n");
    cl_program units[] = {
        from_text("#include \"parts/factor.h\"\nint scaled(int x) { return FACTOR * x + EXTRA; }\n"),
        from_text("int scaled(int);\n"
                  "kernel void step_on(global int *v, int by) { v[get_global_id(0)] = scaled(by); }\n"),
    };
    CHECK(clCompileProgram(units[0], 0, NULL, "-D EXTRA=3", 1, &header, &name, NULL, NULL));
    CHECK(clCompileProgram(units[1], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    sem_init(&called, 0, 0);
    clLinkProgram(e.context, 0, NULL, NULL, 2, units, take_kernel, &e.kernel, &err);
    CHECK(err);
    sem_wait(&called);
    cl_mem v = counting(0);
    step_on(e.queue, v, 4, NULL);
    EXPECT(element(v, 7) == 43);
}

static void save_binary(void)
{
    size_t size;
    CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    FILE *file = fopen("program.bin", "wb");
    EXPECT(fwrite(binary, 1, size, file) == size && fclose(file) == 0);
}

static void load_binary(void)
{
    static unsigned char bytes[1 << 22];
    const unsigned char *binary = bytes;
    size_t size = fread(bytes, 1, sizeof bytes, fopen("program.bin", "rb"));
    cl_program program = clCreateProgramWithBinary(e.context, 1, &e.device, &size, &binary, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_mem v = counting(0);
    step_with(clCreateKernel(program, "step_on", &err), e.queue, v, 1, NULL);
    EXPECT(element(v, 7) == 15);
}

#define SCENARIO(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    SCENARIO(user_event),    SCENARIO(out_of_order),          SCENARIO(two_queues),
    SCENARIO(callback),      SCENARIO(event_facts),           SCENARIO(aliased_arguments),
    SCENARIO(sub_buffers),   SCENARIO(host_pointer),          SCENARIO(closed_to_host),
    SCENARIO(null_argument), SCENARIO(task_without_memory),   SCENARIO(threads_on_one_queue),
    SCENARIO(refusals),      SCENARIO(shared_virtual_memory), SCENARIO(images),
    SCENARIO(save_binary),   SCENARIO(load_binary),           SCENARIO(compile_and_link),
    SCENARIO(released_owners), SCENARIO(copies),              SCENARIO(image_of_buffer),
    SCENARIO(many_launches),   SCENARIO(scattered),           SCENARIO(scattered_and_closed),
};

int main(int argc, char **argv)
{
    e = case_open();
    case_build(&e, source, "step_on");
    if (argc >= 3)
        buffer_size = atol(argv[2]) << 10;
    if (argc == 4)
        all = buffer_size / sizeof(int);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (argc >= 2 && strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            CHECK(clFinish(e.queue));
            puts("ok");
        }
    }
}
