// Launches whose checks depend on their arguments, their sizes, or the launches before them.
//   twin_races SCENARIO [racy]
#include <string.h>

#include "case.h"

enum { N = 256, GROUP = 16, LAUNCHES = 200 };

static const char *SOURCE =
    "kernel void copy(global const int *in, global int *out) {\n"
    "    out[get_global_id(0)] = in[get_global_id(0)] + get_global_id(1);\n"
    "}\n"
    "kernel void scatter(global int *out, int turn, int mask) {\n"
    "    out[(get_global_id(0) + turn) & mask] += 1;\n"
    "}\n"
    "kernel void flag(global int *out, int n) {\n"
    "    if (n > 0) out[0] = 1;\n"
    "    out[1 + get_global_id(0) % n] = out[0] > 1;\n"
    "}\n"
    "kernel void tiles(global int *out, int mask, local char *tile) {\n"
    "    tile[get_local_id(0) & mask] = get_local_id(0);\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[get_global_id(0)] = tile[0];\n"
    "}\n";

static case_env e;
static int zeros[2 * N];

#define SET(index, value) CHECK(clSetKernelArg(e.kernel, index, sizeof(value), &(value)))

static void launch(cl_command_queue queue, size_t width, size_t height)
{
    size_t global[] = {width, height}, local[] = {GROUP, 1};
    CHECK(clEnqueueNDRangeKernel(queue, e.kernel, 2, NULL, global, local, 0, NULL, NULL));
}

static cl_mem buffer(void)
{
    return case_buffer(&e, CL_MEM_READ_WRITE, sizeof zeros, zeros);
}

static cl_mem part_of(cl_mem whole, size_t first)
{
    cl_buffer_region region = {first * sizeof(int), N * sizeof(int)};
    cl_int err;
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
    CHECK(err);
    return part;
}

// A good launch comes first, so that the last one cannot use its twin.
static void copy(cl_mem in, cl_mem out, size_t height)
{
    case_build(&e, SOURCE, "copy");
    cl_mem first = buffer(), second = buffer();
    SET(0, first), SET(1, second);
    launch(e.queue, N, 1);
    SET(0, in), SET(1, out);
    launch(e.queue, N, height);
}

// Each launch gives an element to another work-item, and there are more launches than stamps.
static void scatter(cl_command_queue_properties properties, int is_racy)
{
    case_build(&e, SOURCE, "scatter");
    cl_int err;
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, properties, &err);
    CHECK(err);
    for (int turn = 0; turn < LAUNCHES; turn++) {
        cl_mem out = buffer();
        int mask = is_racy && turn == LAUNCHES - 1 ? N / 2 - 1 : N - 1;
        SET(0, out), SET(1, turn), SET(2, mask);
        launch(queue, turn % 63 == 0 || turn == LAUNCHES - 1 ? N : GROUP, 1);
        CHECK(clReleaseMemObject(out));
    }
    CHECK(clFinish(queue));
    CHECK(clReleaseCommandQueue(queue));
}

// Each group's cells take eight times its local memory, so they fit neither there nor, for all groups, in a buffer.
static void tiles(void)
{
    case_build(&e, SOURCE, "tiles");
    cl_ulong largest, room;
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL));
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof room, &room, NULL));
    size_t tile = room / 4, items = (largest / (8 * tile) + 1) * GROUP;
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, (items - 1) * sizeof(int), NULL);
    int mask = GROUP - 1;
    SET(0, out), SET(1, mask);
    CHECK(clSetKernelArg(e.kernel, 2, tile, NULL));
    launch(e.queue, items, 1);
}

int main(int argc, char **argv)
{
    const char *name = argv[1];
    int is_racy = argc > 2, n = N;
    e = case_open();
    cl_mem whole = buffer();
    if (!strcmp(name, "sub_buffers")) {
        copy(part_of(whole, N / 2), part_of(whole, is_racy ? 0 : N / 2), 1);
    } else if (!strcmp(name, "rows")) {
        copy(buffer(), whole, is_racy ? 2 : 1);
    } else if (!strcmp(name, "unwritten")) {
        copy(whole, case_buffer(&e, CL_MEM_READ_WRITE, sizeof zeros, NULL), 1);
    } else if (!strcmp(name, "in_order")) {
        scatter(0, is_racy);
    } else if (!strcmp(name, "out_of_order")) {
        scatter(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, is_racy);
    } else if (!strcmp(name, "crowded")) {
        case_build(&e, SOURCE, "scatter");
        cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, 4 << 20, NULL);
        int mask = N - 1;
        SET(0, out), SET(1, n), SET(2, mask);
        launch(e.queue, N, 1);
        CHECK(clFinish(e.queue));
        case_buffer(&e, CL_MEM_READ_WRITE, 8 << 20, NULL);
    } else if (!strcmp(name, "no_room")) {
        tiles();
    } else {
        case_build(&e, SOURCE, "flag");
        SET(0, whole), SET(1, n);
        launch(e.queue, N, 1);
    }
    return case_close(&e, 0);
}
