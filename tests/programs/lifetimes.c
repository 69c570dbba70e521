// What an application can see of its objects' lives. `lifetimes NAME` runs one scenario and prints it.
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *source = "kernel void add(global int *v, int by) { v[get_global_id(0)] += by; }\n";
static case_env e;

static void add(cl_command_queue queue, cl_kernel kernel, cl_mem buffer, int by, cl_event *done)
{
    size_t one = 1;
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof by, &by));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, done));
}

static cl_mem zero(void)
{
    return case_buffer(&e, 0, sizeof(int), &(int){0});
}

static void CL_CALLBACK say_destroyed(cl_mem buffer, void *name)
{
    (void)buffer;
    printf("%s destroyed\n", (char *)name);
}

static void destructors(void)
{
    cl_mem parent = case_buffer(&e, 0, 4096, NULL);
    cl_buffer_region region = {0, 1024};
    CHECK(clReleaseMemObject(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL)));
    CHECK(clSetMemObjectDestructorCallback(parent, say_destroyed, "parent"));
    CHECK(clReleaseMemObject(parent));
    puts("released");
}

static void parent_released_first(void)
{
    cl_uint count = 0;
    cl_mem parent = case_buffer(&e, 0, 4096, NULL);
    cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 1024}, NULL);
    CHECK(clSetMemObjectDestructorCallback(parent, say_destroyed, "parent"));
    CHECK(clReleaseMemObject(parent));
    CHECK(clGetMemObjectInfo(parent, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("references %u\n", count);
    CHECK(clReleaseMemObject(part));
    puts("released");
}

static void reference_counts(void)
{
    cl_uint count;
    CHECK(clReleaseMemObject(zero()));
    CHECK(clReleaseKernel(clCreateKernel(e.program, "add", NULL)));
    CHECK(clGetContextInfo(e.context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("context %u\n", count);
    CHECK(clGetProgramInfo(e.program, CL_PROGRAM_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("program %u\n", count);
    cl_event gate = clCreateUserEvent(e.context, NULL), done;
    CHECK(clEnqueueMarkerWithWaitList(e.queue, 1, &gate, &done));
    CHECK(clGetEventInfo(done, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("event %u\n", count);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clReleaseEvent(gate) | clReleaseEvent(done));
}

static void rebuild(void)
{
    CHECK(clReleaseKernel(e.kernel));
    e.kernel = NULL;
    printf("built again: %d\n", clBuildProgram(e.program, 0, NULL, "-DAGAIN", NULL, NULL));
}

static void handles_from_queries(void)
{
    cl_program program;
    CHECK(clReleaseProgram(e.program));
    CHECK(clGetKernelInfo(e.kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    CHECK(clRetainProgram(program));
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    cl_device_id device;
    CHECK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL));
    CHECK(clReleaseCommandQueue(clCreateCommandQueue(context, device, 0, NULL)));
    CHECK(clReleaseContext(context));
}

static void *work(void *total)
{
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, 0, NULL);
    cl_kernel kernel = clCreateKernel(e.program, "add", NULL);
    for (int round = 0; round < 100; round++) {
        cl_mem buffer = zero();
        cl_event done;
        int value;
        add(queue, kernel, buffer, round, &done);
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 1, &done, NULL));
        *(int *)total += value;
        CHECK(clReleaseEvent(done) | clReleaseMemObject(buffer));
    }
    CHECK(clReleaseKernel(kernel) | clReleaseCommandQueue(queue));
    return NULL;
}

static void many_threads(void)
{
    pthread_t threads[32];
    int totals[32] = {0};
    for (int i = 0; i < 32; i++)
        pthread_create(&threads[i], NULL, work, &totals[i]);
    for (int i = 0; i < 32; i++) {
        pthread_join(threads[i], NULL);
        printf("%d ", totals[i]);
    }
}

static void forking(void)
{
    int status;
    fflush(stdout);
    if (fork() == 0)
        exit(7);
    wait(&status);
    printf("child %d, system %d\n", WEXITSTATUS(status), WEXITSTATUS(system("exit 3")));
}

static cl_mem last;

__attribute__((destructor)) static void release_last(void)
{
    if (last)
        CHECK(clReleaseMemObject(last));
}

static void release_at_exit(void)
{
    last = zero();
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void *churn(void *rounds)
{
    for (long round = 0; round < (long)rounds; round++) {
        cl_event event = clCreateUserEvent(e.context, NULL);
        CHECK(clSetUserEventStatus(event, CL_COMPLETE) | clReleaseEvent(event) | clReleaseMemObject(zero()));
    }
    return NULL;
}

static void flat_memory(void)
{
    long before = 0;
    for (int round = 0; round < 400; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, churn, (void *)300);
        pthread_join(thread, NULL);
        before = round == 40 ? peak_kib() : before;
    }
    puts(peak_kib() - before < 4096 ? "flat" : "growing");
}

#define SCENARIO(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    SCENARIO(destructors),  SCENARIO(reference_counts), SCENARIO(rebuild),         SCENARIO(handles_from_queries),
    SCENARIO(many_threads), SCENARIO(forking),          SCENARIO(release_at_exit), SCENARIO(flat_memory),
    SCENARIO(parent_released_first),
};

int main(int argc, char **argv)
{
    e = case_open();
    case_build(&e, source, "add");
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (argc == 2 && strcmp(argv[1], scenarios[i].name) == 0)
            return scenarios[i].run(), case_close(&e, 0);
    return 3;
}
