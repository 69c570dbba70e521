// Uses what extension_driver.c adds to PoCL.
#include "extension.h"

static const char *source =
    "__kernel void add(__global int *v)\n"
    "{\n"
    "    v[get_global_id(0)] += 10;\n"
    "}\n";

#define CALL(name, types, ...) CHECK(((cl_int(*) types)look_up(#name))(__VA_ARGS__))

static cl_mem first, second;

static void launch_on(cl_mem buffer)
{
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    launch(0, NULL);
}

static void print_and_release(void)
{
    print_buffer(first);
    print_buffer(second);
    CHECK(clReleaseMemObject(first));
    CHECK(clReleaseMemObject(second));
}

static void make_unwritten(void)
{
    first = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    second = counting_buffer();
}

static void only_looked_up(void)
{
    make_unwritten();
    look_up("clEnqueueWriteSumTEST");
    launch_on(first);
    print_and_release();
}

static void unknown_write(void)
{
    make_unwritten();
    for (int round = 0; round < 2; round++)
        CALL(clEnqueueWriteSumTEST, (cl_command_queue, cl_mem, int, int, int, int, int, double, int), /* <-- here */
             e.queue, first, 1, 2, 4, 8, 16, 32.0, 64);
    launch_on(first);
    print_and_release();
}

static void unknown_argument(void)
{
    first = counting_buffer(), second = counting_buffer();
    launch_on(first);
    CALL(clSetKernelArgBufferTEST, (cl_kernel, cl_uint, cl_mem), e.kernel, 0, second);
    launch(0, NULL);
    launch_on(second);
    print_and_release();
}

static void unknown_change(void)
{
    first = counting_buffer(), second = counting_buffer();
    launch_on(first);
    CALL(clBindBufferTEST, (cl_kernel, cl_mem), e.kernel, second);
    launch(0, NULL);
    print_and_release();
}

static void unknown_launch(void)
{
    first = counting_buffer(), second = counting_buffer();
    launch_on(first);
    CALL(clEnqueueKernelTEST, (cl_command_queue, cl_kernel, size_t), e.queue, e.kernel, N);
    print_and_release();
}

static void unknown_property(void)
{
    first = clCreateBufferWithProperties(e.context, (cl_mem_properties[]){0x7654, 1, 0}, 0, BYTES, NULL, NULL);
    second = counting_buffer();
    launch_on(first);
    print_and_release();
}

// The launch is enqueued behind a wait for a semaphore that the same thread signals later.
static void semaphore(void)
{
    cl_command_queue other = clCreateCommandQueue(e.context, e.device, 0, NULL);
    cl_semaphore_properties_khr properties[] = {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, 0};
    cl_semaphore_khr ready = EXTENSION(clCreateSemaphoreWithPropertiesKHR)(e.context, properties, NULL);
    make_unwritten();
    CHECK(EXTENSION(clEnqueueWaitSemaphoresKHR)(e.queue, 1, &ready, NULL, 0, NULL, NULL));
    launch_on(first);
    CHECK(clEnqueueCopyBuffer(other, second, first, 0, 0, BYTES, 0, NULL, NULL));
    CHECK(EXTENSION(clEnqueueSignalSemaphoresKHR)(other, 1, &ready, NULL, 0, NULL, NULL));
    print_and_release();
    CHECK(EXTENSION(clReleaseSemaphoreKHR)(ready));
    CHECK(clReleaseCommandQueue(other));
}

static void released_semaphore(void)
{
    cl_semaphore_khr gone = EXTENSION(clCreateSemaphoreWithPropertiesKHR)(e.context, NULL, NULL);
    CHECK(EXTENSION(clReleaseSemaphoreKHR)(gone));
    printf("%d\n", EXTENSION(clEnqueueWaitSemaphoresKHR)(e.queue, 1, &gone, NULL, 0, NULL, NULL));
}

int main(int count, char **arguments)
{
    e = case_open();
    case_build(&e, source, "add");
    SCENE(only_looked_up);
    SCENE(unknown_write);
    SCENE(unknown_argument);
    SCENE(unknown_change);
    SCENE(unknown_launch);
    SCENE(unknown_property);
    SCENE(semaphore);
    SCENE(released_semaphore);
    return 2;
}
