// Launches that are held, cancelled, left behind or given up. `verdicts NAME` runs one, and prints what it saw.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *source =
    "kernel void bump(global int *v) { v[get_global_id(0)] += 1; }\n"
    "kernel void copy(global int *from, global int *to) { *to = *from; }\n"
    "kernel void wait_for_ever(volatile global int *v) { while (atomic_add(v, 0) != -1) continue; }\n";

static case_env e;
static cl_int err;
static cl_mem counter;
static const size_t one = 1;

static cl_int launch(cl_event after, cl_event *done)
{
    return clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &one, &one, !!after, after ? &after : NULL, done);
}

static cl_event new_gate(void)
{
    return clCreateUserEvent(e.context, &err);
}

static const char *outcome(cl_int status)
{
    return status < 0 ? "failed" : status == CL_COMPLETE ? "complete" : "unfinished";
}

static void print_status(cl_event event)
{
    cl_int status;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    printf("event %s\n", outcome(status));
}

static void print_counter(void)
{
    cl_int value;
    CHECK(clEnqueueReadBuffer(e.queue, counter, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    printf("counter %d\n", value);
}

static sem_t called;

static void CL_CALLBACK print_callback(cl_event event, cl_int status, void *unused)
{
    printf("callback %s\n", outcome(status));
    sem_post(&called);
}

static void watch(cl_event gate)
{
    cl_event done;
    sem_init(&called, 0, 0);
    CHECK(launch(gate, &done));
    CHECK(clSetEventCallback(done, CL_COMPLETE, print_callback, NULL));
    if (gate)
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    cl_int waited = clWaitForEvents(1, &done);
    sem_wait(&called);
    printf("wait %s\n", outcome(waited));
    print_status(done);
    print_counter();
}

static void at_once(void)
{
    watch(NULL);
}

static void held(void)
{
    watch(new_gate());
}

static void without_event(void)
{
    CHECK(launch(NULL, NULL));
    printf("finish %s\n", outcome(clFinish(e.queue)));
    print_counter();
}

static void endless(void)
{
    e.kernel = clCreateKernel(e.program, "wait_for_ever", &err);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof counter, &counter));
    watch(NULL);
}

static void cancelled(void)
{
    cl_event gate = new_gate(), done[2];
    CHECK(launch(gate, &done[0]));
    CHECK(launch(gate, &done[1]));
    CHECK(clSetUserEventStatus(gate, -1));
    clFinish(e.queue); // some drivers fail it
    print_status(done[1]);
    e.queue = clCreateCommandQueue(e.context, e.device, 0, &err);
    CHECK(launch(NULL, NULL));
    print_counter();
}

static void left_behind(void)
{
    CHECK(launch(new_gate(), NULL));
}

static void two_reasons(void)
{
    cancelled();
    left_behind();
}

static void quick_exit_(void)
{
    left_behind();
    _exit(0);
}

static void killed(void)
{
    left_behind();
    raise(SIGINT);
}

static void launch_again(void)
{
    CHECK(launch(NULL, NULL));
    print_counter();
}

static void in_exit_handler(void)
{
    launch_again();
    atexit(launch_again);
}

static void CL_CALLBACK post(cl_event event, cl_int status, void *unused)
{
    printf("callback %d\n", status);
    sem_post(&called);
}

// The kernel ends only once the host has seen it running.
static void seen_running(void)
{
    cl_int *flag = clSVMAlloc(e.context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, sizeof *flag, 0), status;
    cl_event done;
    *flag = 0;
    sem_init(&called, 0, 0);
    e.kernel = clCreateKernel(e.program, "wait_for_ever", &err);
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, flag));
    CHECK(launch(NULL, &done));
    CHECK(clSetEventCallback(done, CL_RUNNING, post, NULL) | clFlush(e.queue));
    do
        CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    while (status > CL_RUNNING);
    sem_wait(&called);
    __atomic_store_n(flag, -1, __ATOMIC_SEQ_CST);
    CHECK(clFinish(e.queue));
    print_status(done);
}

// Launches in several queues are let go at once, and each writes its own element of one buffer.
static void parts_at_once(void)
{
    enum { QUEUES = 4, ROUNDS = 20 };
    cl_int parts[QUEUES] = {0};
    cl_mem closed = case_buffer(&e, CL_MEM_HOST_READ_ONLY, sizeof parts, parts);
    cl_command_queue queues[QUEUES];
    cl_event gate = new_gate();
    CHECK(clSetKernelArg(e.kernel, 0, sizeof closed, &closed));
    for (size_t part = 0; part < QUEUES; part++) {
        queues[part] = clCreateCommandQueue(e.context, e.device, 0, &err);
        for (int round = 0; round < ROUNDS; round++)
            CHECK(clEnqueueNDRangeKernel(queues[part], e.kernel, 1, &part, &one, &one, !round, round ? NULL : &gate, NULL));
    }
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int part = 0; part < QUEUES; part++)
        CHECK(clFinish(queues[part]));
    CHECK(clEnqueueReadBuffer(e.queue, closed, CL_TRUE, 0, sizeof parts, parts, 0, NULL, NULL));
    printf("%d %d %d %d\n", parts[0], parts[1], parts[2], parts[3]);
}

static void *read_shared_input(void *input)
{
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, 0, NULL);
    cl_kernel kernel = clCreateKernel(e.program, "copy", NULL);
    cl_mem out = case_buffer(&e, 0, sizeof(cl_int), NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof input, &input) | clSetKernelArg(kernel, 1, sizeof out, &out));
    for (int round = 0; round < 300; round++)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    CHECK(clFinish(queue));
    return NULL;
}

static void threads_share_an_input(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, read_shared_input, counter);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    print_counter();
}

static void held_on_coarse_svm(void)
{
    cl_int *value = clSVMAlloc(e.context, CL_MEM_READ_WRITE, sizeof *value, 0), zero = 0;
    cl_event gate = new_gate();
    CHECK(clEnqueueSVMMemFill(e.queue, value, &zero, sizeof zero, sizeof zero, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, value));
    CHECK(launch(gate, NULL));
    CHECK(clEnqueueSVMMap(e.queue, CL_FALSE, CL_MAP_READ, value, sizeof *value, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(e.queue));
    printf("counter %d\n", *value);
    CHECK(clEnqueueSVMUnmap(e.queue, value, 0, NULL, NULL) | clFinish(e.queue));
}

static void much_local_memory(void)
{
    case_build(&e, "kernel void k(global int *v) { volatile local int l[5000]; l[*v] = 3; *v = l[*v]; }", "k");
    CHECK(clSetKernelArg(e.kernel, 0, sizeof counter, &counter));
    launch_again();
}

static void many_held(void)
{
    enum { GATES = 500 };
    cl_event gates[GATES];
    for (int i = 0; i < GATES; i++) {
        CHECK(launch(gates[i] = new_gate(), NULL));
        CHECK(launch(NULL, NULL));
    }
    for (int i = GATES - 1; i >= 0; i--)
        CHECK(clSetUserEventStatus(gates[i], CL_COMPLETE));
    print_counter();
}

static void released_while_held(void)
{
    cl_event gate = new_gate(), done;
    cl_mem large = case_buffer(&e, CL_MEM_HOST_NO_ACCESS, 8 << 20, calloc(1, 8 << 20));
    CHECK(clSetKernelArg(e.kernel, 0, sizeof large, &large));
    CHECK(launch(gate, &done));
    CHECK(clReleaseMemObject(large) | clReleaseKernel(e.kernel) | clReleaseProgram(e.program));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &done));
    print_status(done);
}

// Its pages are never touched, unless clgdb copies the buffer.
static void small_launch_on(cl_mem_flags flags)
{
    enum { SIZE = 256 << 20 };
    struct rusage before, after;
    cl_int zero = 0, *storage = flags == CL_MEM_USE_HOST_PTR ? (cl_int *)calloc(1, SIZE + 4) + 1 : NULL;
    cl_mem large = clCreateBuffer(e.context, flags, SIZE, storage, &err);
    CHECK(launch(NULL, NULL));
    CHECK(clEnqueueFillBuffer(e.queue, large, &zero, sizeof zero, 0, sizeof zero, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    getrusage(RUSAGE_SELF, &before);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof large, &large));
    CHECK(launch(NULL, NULL));
    CHECK(clEnqueueCopyBuffer(e.queue, large, counter, 0, 0, sizeof zero, 0, NULL, NULL));
    print_counter();
    getrusage(RUSAGE_SELF, &after);
    puts(after.ru_maxrss - before.ru_maxrss < 64 << 10 ? "in place" : "copied");
}

static void closed_to_host(void)
{
    small_launch_on(CL_MEM_HOST_NO_ACCESS);
}

static void unaligned(void)
{
    small_launch_on(CL_MEM_USE_HOST_PTR);
}

// With "save" it keeps three programs' binaries in files. With "load" it launches those.
static void use_cache(int saves)
{
    static unsigned char bytes[1 << 22];
    for (int i = 0; i < 3; i++) {
        char name[16], text[80];
        unsigned char *binary = bytes;
        size_t size;
        snprintf(name, sizeof name, "add%d", i);
        snprintf(text, sizeof text, "kernel void %s(global int *v) { *v += %d; }", name, i);
        FILE *file = fopen(name, saves ? "wb" : "rb");
        if (saves) {
            case_build(&e, text, name);
            CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
            CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
            fwrite(bytes, 1, size, file);
        } else {
            size = fread(bytes, 1, sizeof bytes, file);
            e.program = clCreateProgramWithBinary(e.context, 1, &e.device, &size, (void *)&binary, NULL, &err);
            CHECK(clBuildProgram(e.program, 0, NULL, NULL, NULL, NULL));
            e.kernel = clCreateKernel(e.program, name, &err);
            CHECK(clSetKernelArg(e.kernel, 0, sizeof counter, &counter));
            CHECK(launch(NULL, NULL));
        }
        fclose(file);
    }
    print_counter();
}

static void save(void)
{
    use_cache(1);
}

static void load(void)
{
    use_cache(0);
}

#define SCENARIO(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    SCENARIO(at_once),   SCENARIO(held),           SCENARIO(without_event), SCENARIO(endless),
    SCENARIO(cancelled), SCENARIO(left_behind),    {"quick_exit", quick_exit_}, SCENARIO(killed),
    SCENARIO(two_reasons),
    SCENARIO(many_held), SCENARIO(closed_to_host), SCENARIO(unaligned),     SCENARIO(released_while_held),
    SCENARIO(save),      SCENARIO(load),           SCENARIO(seen_running),  SCENARIO(in_exit_handler),
    SCENARIO(parts_at_once), SCENARIO(much_local_memory), SCENARIO(threads_share_an_input),
    SCENARIO(held_on_coarse_svm),
};

int main(int argc, char **argv)
{
    e = case_open();
    case_build(&e, source, "bump");
    counter = case_buffer(&e, 0, sizeof(cl_int), &(cl_int){0});
    CHECK(clSetKernelArg(e.kernel, 0, sizeof counter, &counter));
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (argc == 2 && strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 3;
}
