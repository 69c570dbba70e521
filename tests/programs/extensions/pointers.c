// Kernels that get their memory as pointers: Intel's USM, device addresses and system SVM.
#include "extension.h"
#include <pthread.h>
#include <unistd.h>

static const char *source =
    "__kernel void direct(__global int *v)\n"
    "{\n"
    "    v[get_global_id(0)] += 10; /* <-- here */\n"
    "}\n"
    "__kernel void stored(ulong address)\n"
    "{\n"
    "    ((__global int *)address)[get_global_id(0)] += 10;\n"
    "}\n";

static cl_int counting[N] = {1, 2, 3, 4};

static void use_stored_pointer(const void *pointer)
{
    CHECK(clReleaseKernel(e.kernel));
    e.kernel = clCreateKernel(e.program, "stored", NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof pointer, &pointer));
}

static cl_int *device_usm(void)
{
    cl_int err, *v = EXTENSION(clDeviceMemAllocINTEL)(e.context, e.device, NULL, BYTES, 0, &err);
    CHECK(err);
    CHECK(EXTENSION(clEnqueueMemcpyINTEL)(e.queue, CL_FALSE, v, counting, BYTES, 0, NULL, NULL));
    return v;
}

static void print_and_free(cl_int *v)
{
    cl_int values[N];
    CHECK(EXTENSION(clEnqueueMemcpyINTEL)(e.queue, CL_TRUE, values, v, BYTES, 0, NULL, NULL));
    print(values);
    CHECK(EXTENSION(clMemFreeINTEL)(e.context, v));
}

static void usm_on_device(void)
{
    cl_int *v = device_usm(), seven = 7;
    CHECK(EXTENSION(clEnqueueMemFillINTEL)(e.queue, v + 2, &seven, sizeof seven, 2 * sizeof seven, 0, NULL, NULL));
    CHECK(EXTENSION(clSetKernelArgMemPointerINTEL)(e.kernel, 0, v));
    launch(0, NULL);
    print_and_free(v);
}

static void usm_indirect(void)
{
    cl_int *v = device_usm();
    cl_bool yes = CL_TRUE;
    use_stored_pointer(v);
    CHECK(clSetKernelExecInfo(e.kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, sizeof yes, &yes));
    launch(0, NULL);
    print_and_free(v);
}

static void usm_overrun(void)
{
    cl_int *v = device_usm();
    CHECK(EXTENSION(clSetKernelArgMemPointerINTEL)(e.kernel, 0, v + 1));
    launch(0, NULL);
    print_and_free(v);
}

static void usm_freed_twice(void)
{
    cl_int *v = device_usm();
    print_and_free(v);
    EXTENSION(clMemFreeINTEL)(e.context, v);
}

static void *open_later(void *gate)
{
    usleep(100000);
    puts("opened");
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

// The free must wait for the launch, which waits for another thread.
static void usm_blocking_free(void)
{
    cl_int *v = device_usm();
    cl_event gate = clCreateUserEvent(e.context, NULL);
    pthread_t opener;
    CHECK(EXTENSION(clSetKernelArgMemPointerINTEL)(e.kernel, 0, v));
    launch(1, &gate);
    pthread_create(&opener, NULL, open_later, gate);
    CHECK(EXTENSION(clMemBlockingFreeINTEL)(e.context, v));
    puts("freed");
    pthread_join(opener, NULL);
    CHECK(clReleaseEvent(gate));
}

static cl_mem addressed_buffer(cl_mem_flags flags, void *contents, cl_int **address)
{
    enum { PRIVATE_ADDRESS = 0x5000, ADDRESS = 0x5001 };
    cl_int err;
    cl_mem_properties properties[] = {PRIVATE_ADDRESS, CL_TRUE, 0};
    flags |= contents ? CL_MEM_COPY_HOST_PTR : 0;
    cl_mem buffer = clCreateBufferWithProperties(e.context, properties, flags, BYTES, contents, &err);
    CHECK(err);
    CHECK(clGetMemObjectInfo(buffer, ADDRESS, sizeof *address, address, NULL));
    return buffer;
}

static void launch_on_address(void *contents, int offset)
{
    cl_int *address;
    cl_mem buffer = addressed_buffer(CL_MEM_READ_WRITE, contents, &address);
    cl_int (*set)(cl_kernel, cl_uint, void *) = look_up("clSetKernelArgDevicePointerEXT");
    CHECK(set(e.kernel, 0, address + offset));
    launch(0, NULL);
    print_buffer(buffer);
    CHECK(clReleaseMemObject(buffer));
}

static void address_direct(void) { launch_on_address(counting, 0); }
static void address_overrun(void) { launch_on_address(counting, 1); }
static void address_unwritten(void) { launch_on_address(NULL, 0); }

// The host may not map this buffer, and its address must hold all the same.
static void address_stored(void)
{
    enum { DEVICE_PTRS = 0x5002 };
    cl_int *address;
    cl_mem buffer = addressed_buffer(CL_MEM_HOST_READ_ONLY, counting, &address);
    use_stored_pointer(address);
    CHECK(clSetKernelExecInfo(e.kernel, DEVICE_PTRS, sizeof address, &address));
    launch(0, NULL);
    print_buffer(buffer);
    CHECK(clReleaseMemObject(buffer));
}

static void system_direct(void)
{
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, counting));
    launch(0, NULL);
    CHECK(clFinish(e.queue));
    print(counting);
}

// A device that has system SVM allows this with no declaration.
static void system_stored(void)
{
    use_stored_pointer(counting);
    launch(0, NULL);
    CHECK(clFinish(e.queue));
    print(counting);
}

static void empty_properties(void)
{
    cl_mem buffer = clCreateBufferWithProperties(e.context, (cl_mem_properties[]){0}, 0, BYTES, NULL, NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    launch(0, NULL);
    print_buffer(buffer);
    CHECK(clReleaseMemObject(buffer));
}

int main(int count, char **arguments)
{
    e = case_open();
    case_build(&e, source, "direct");
    SCENE(usm_on_device);
    SCENE(usm_indirect);
    SCENE(usm_overrun);
    SCENE(usm_freed_twice);
    SCENE(usm_blocking_free);
    SCENE(address_direct);
    SCENE(address_overrun);
    SCENE(address_unwritten);
    SCENE(address_stored);
    SCENE(system_direct);
    SCENE(system_stored);
    SCENE(empty_properties);
    return 2;
}
