// Usage: host_copies maps|unmap|parent|image|shared. In each, the newest contents of an object are not on the device.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <string.h>

static const char *source =
    "kernel void fill(global int *part, global const int *input)\n"
    "{\n"
    "    part[0] = 11;\n"
    "    part[1] = 22;\n"
    "    part[2] = 33;\n" // filling
    "}\n"
    "kernel void wait_for(global int *flags, int own)\n"
    "{\n"
    "    atomic_xchg(flags + own, 1);\n"
    "    while (atomic_or(flags + 1 - own, 0) == 0)\n"
    "        continue;\n"
    "}\n";

enum { N = 256 };

static cl_int storage[N];

// By way of a copy, since the host may have no access.
static void print(case_env *e, cl_mem buffer, size_t first)
{
    cl_int v[4];
    cl_mem copy = case_buffer(e, CL_MEM_READ_WRITE, sizeof v, NULL);
    CHECK(clEnqueueCopyBuffer(e->queue, buffer, copy, first * sizeof *v, 0, sizeof v, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e->queue, copy, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    printf("from %zu: %d %d %d %d\n", first, v[0], v[1], v[2], v[3]);
    CHECK(clReleaseMemObject(copy));
}

static cl_mem second_half(cl_mem parent)
{
    cl_buffer_region half = {N / 2 * sizeof *storage, N / 2 * sizeof *storage};
    return clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
}

static void maps(case_env *e)
{
    cl_mem parent = case_buffer(e, CL_MEM_READ_WRITE, N * sizeof *storage, storage), part = second_half(parent);
    cl_int *written = clEnqueueMapBuffer(e->queue, part, CL_TRUE, CL_MAP_WRITE, 0, 8, 0, NULL, NULL, NULL);
    cl_int *read = clEnqueueMapBuffer(e->queue, parent, CL_TRUE, CL_MAP_READ, 0, 8, 0, NULL, NULL, NULL);
    written[0] = 77;
    fflush(stdout); // mapped
    printf("mapped: %d %d\n", written[1], read[1]);
    CHECK(clEnqueueUnmapMemObject(e->queue, part, written, 0, NULL, NULL));
    CHECK(clEnqueueUnmapMemObject(e->queue, parent, read, 0, NULL, NULL));
    print(e, parent, 0);
    print(e, parent, N / 2);
    CHECK(clReleaseMemObject(part));
    CHECK(clReleaseMemObject(parent));
}

static void held_unmap(case_env *e)
{
    cl_mem buffer = case_buffer(e, CL_MEM_READ_WRITE, N * sizeof *storage, storage);
    cl_event gate = clCreateUserEvent(e->context, NULL);
    cl_int *written = clEnqueueMapBuffer(e->queue, buffer, CL_TRUE, CL_MAP_WRITE, 16, 8, 0, NULL, NULL, NULL);
    written[0] = 77;
    CHECK(clEnqueueUnmapMemObject(e->queue, buffer, written, 1, &gate, NULL));
    fflush(stdout); // held
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    print(e, buffer, 4);
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseMemObject(buffer));
}

static void image(case_env *e)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    cl_mem image = clCreateImage(e->context, CL_MEM_COPY_HOST_PTR, &format, &shape, storage, NULL);
    size_t origin[3] = {1, 1, 0}, region[3] = {2, 2, 1}, pitch;
    cl_uchar *pixels =
        clEnqueueMapImage(e->queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL, 0, NULL, NULL, NULL);
    pixels[pitch + 4] = 77;
    fflush(stdout); // painted
    printf("pixel: %d\n", pixels[pitch]);
    CHECK(clEnqueueUnmapMemObject(e->queue, image, pixels, 0, NULL, NULL));
    CHECK(clFinish(e->queue));
    CHECK(clReleaseMemObject(image));
}

// The engine gets copies of buffers to which the host has no access.
static void parent(case_env *e)
{
    cl_mem_flags hidden = CL_MEM_HOST_NO_ACCESS;
    cl_mem parent = case_buffer(e, hidden, N * sizeof *storage, storage), part = second_half(parent);
    cl_mem sibling = second_half(parent), input = case_buffer(e, hidden | CL_MEM_READ_ONLY, 16, storage);
    CHECK(clSetKernelArg(e->kernel, 0, sizeof part, &part));
    CHECK(clSetKernelArg(e->kernel, 1, sizeof input, &input));
    CHECK(clEnqueueTask(e->queue, e->kernel, 0, NULL, NULL));
    print(e, parent, N / 2);
    print(e, input, 0);
    cl_mem all[] = {input, sibling, part, parent};
    for (int i = 0; i < 4; i++)
        CHECK(clReleaseMemObject(all[i]));
}

// Two launches, each of which waits for the other.
static void shared(case_env *e)
{
    cl_int *flags = clSVMAlloc(e->context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 8, 0);
    cl_command_queue queues[2] = {e->queue, clCreateCommandQueue(e->context, e->device, 0, NULL)};
    flags[0] = flags[1] = 0;
    CHECK(clSetKernelArgSVMPointer(e->kernel, 0, flags));
    for (int own = 0; own < 2; own++) {
        CHECK(clSetKernelArg(e->kernel, 1, sizeof own, &own));
        CHECK(clEnqueueTask(queues[own], e->kernel, 0, NULL, NULL));
        CHECK(clFlush(queues[own]));
    }
    CHECK(clFinish(queues[0]));
    CHECK(clFinish(queues[1]));
    CHECK(clReleaseCommandQueue(queues[1]));
    clSVMFree(e->context, flags);
}

int main(int argc, char **argv)
{
    case_env e = case_open();
    int is_shared = !strcmp(argv[1], "shared");
    case_build(&e, source, is_shared ? "wait_for" : "fill");
    if (!strcmp(argv[1], "unmap"))
        held_unmap(&e);
    else
        (is_shared ? shared : !strcmp(argv[1], "maps") ? maps : !strcmp(argv[1], "image") ? image : parent)(&e);
    return case_close(&e, 0);
}
