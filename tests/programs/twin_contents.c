// One launch writes memory and a later one uses it, with no wait between. With `gap`, one element stays unwritten.
//   twin_contents SCENARIO [gap]
#include <string.h>

#include "case.h"

enum { SIDE = 16, N = SIDE * SIDE, GAP = 77 };

static const char *SOURCE =
    "kernel void fill(global int *out, int first, int gap) {\n"
    "    int i = first + get_global_id(0);\n"
    "    if (i != gap) out[i] = i;\n"
    "}\n"
    "kernel void add(global const int *in, global int *out, int turns) {\n"
    "    int sum = 0;\n"
    "    for (int k = 0; k < turns; k++) sum += in[get_global_id(0) + k];\n"
    "    out[get_global_id(0)] = sum; // <-- use\n"
    "}\n"
    "#ifdef __IMAGE_SUPPORT__\n"
    "kernel void paint(write_only image2d_t image, int gap, int mask) {\n"
    "    int i = get_global_id(0);\n"
    "    if (i != gap) write_imagef(image, (int2)(i % 16 & mask, i / 16), (float4)(i)); // <-- paint\n"
    "}\n"
    "kernel void sample(read_only image2d_t image, global float *out) {\n"
    "    const sampler_t between = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE;\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = read_imagef(image, between, (float2)(i % 16, i / 16)).x; // <-- sample\n"
    "}\n"
    "#endif\n";

static case_env e;
static int values[4 * N];

#define SET(index, value) CHECK(clSetKernelArg(e.kernel, index, sizeof(value), &(value)))

static void choose(const char *name)
{
    CHECK(clReleaseKernel(e.kernel));
    e.kernel = clCreateKernel(e.program, name, NULL);
}

static void launch(size_t items)
{
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, &(size_t){SIDE}, 0, NULL, NULL));
}

// Its last part is never written.
static cl_mem buffer(void)
{
    return case_buffer(&e, CL_MEM_READ_WRITE, sizeof values, NULL);
}

static void fill(cl_mem out, int first, int count, int gap)
{
    choose("fill");
    SET(0, out), SET(1, first), SET(2, gap);
    launch(count);
}

static void add(cl_mem in, int turns)
{
    cl_mem out = buffer();
    choose("add");
    SET(0, in), SET(1, out), SET(2, turns);
    launch(N);
}

static void through_image(int gap, int mask, int is_copied)
{
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE};
    cl_mem image = clCreateImage(e.context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL, NULL), out = buffer();
    choose("paint");
    SET(0, image), SET(1, gap), SET(2, mask);
    launch(N);
    if (is_copied) {
        cl_mem copy = buffer();
        CHECK(clEnqueueCopyImageToBuffer(e.queue, image, copy, (size_t[]){0, 3, 0}, (size_t[]){SIDE, 4, 1}, 0, 0, NULL, NULL));
        add(copy, 1);
    } else {
        choose("sample");
        SET(0, image), SET(1, out);
        launch(N);
    }
    CHECK(clReleaseMemObject(image));
}

int main(int argc, char **argv)
{
    const char *name = argv[1];
    int gap = argc > 2 ? GAP : -1;
    e = case_open();
    case_build(&e, SOURCE, "fill");
    cl_mem data = buffer();
    if (!strcmp(name, "in_parts")) {
        for (int first = 0; first < 2 * N; first += SIDE)
            fill(data, first, SIDE, gap);
        add(data, 3);
    } else if (!strcmp(name, "with_waits")) {
        for (int first = 4 * N - SIDE; first >= 0; first -= SIDE) {
            fill(data, first, SIDE, gap);
            CHECK(clFinish(e.queue));
        }
        add(data, 1);
    } else if (!strcmp(name, "many")) {
        for (int turn = 0; turn < 1000; turn++)
            fill(data, 0, SIDE, -1);
        fill(data, 0, N, gap);
        add(data, 1);
    } else if (!strcmp(name, "by_the_host_too")) {
        fill(data, 0, N / 2, gap);
        CHECK(clEnqueueWriteBuffer(e.queue, data, CL_FALSE, sizeof(int) * N / 2, sizeof(int) * N, values, 0, NULL, NULL));
        add(data, 2);
    } else if (!strcmp(name, "sub_buffer")) {
        cl_buffer_region region = {2 * N * sizeof(int), N * sizeof(int)};
        cl_mem part = clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        fill(data, 2 * N, N, gap < 0 ? gap : 2 * N + gap);
        add(part, 1);
        CHECK(clReleaseMemObject(part));
    } else if (!strcmp(name, "copied")) {
        cl_mem copy = buffer();
        fill(data, 0, N, gap);
        fill(copy, N, N, -1);
        CHECK(clEnqueueCopyBuffer(e.queue, data, copy, 0, 0, sizeof(int) * N, 0, NULL, NULL));
        add(copy, 2);
    } else if (!strcmp(name, "beside_the_gap")) {
        fill(data, 0, N, gap);
        for (int at = GAP - 1; at < 4 * N; at += at == GAP - 1 ? 2 : 3)
            CHECK(clEnqueueWriteBuffer(e.queue, data, CL_FALSE, sizeof(int) * at, sizeof(int), values, 0, NULL, NULL));
        add(data, 1);
    } else if (!strcmp(name, "partly_discarded")) {
        cl_buffer_region region = {2 * N * sizeof(int), N * sizeof(int)};
        cl_mem part = clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        fill(data, 0, N, gap);
        CHECK(clEnqueueMigrateMemObjects(e.queue, 1, &part, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL));
        add(data, 1);
        CHECK(clReleaseMemObject(part));
    } else if (!strcmp(name, "partly_invalidated")) {
        fill(data, 0, N, gap);
        void *part = clEnqueueMapBuffer(e.queue, data, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 2 * N * sizeof(int), 256,
                                        0, NULL, NULL, NULL);
        CHECK(clEnqueueUnmapMemObject(e.queue, data, memset(part, 0, 128), 0, NULL, NULL));
        add(data, 1);
    } else if (!strcmp(name, "copied_while_held")) {
        cl_mem copy = buffer();
        fill(data, 0, N, gap);
        cl_event gate = clCreateUserEvent(e.context, NULL);
        CHECK(clEnqueueCopyBuffer(e.queue, data, copy, 0, 0, sizeof(int) * N, 1, &gate, NULL));
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(clFinish(e.queue));
        add(copy, 1);
    } else if (!strcmp(name, "image")) {
        through_image(gap, SIDE - 1, 0);
    } else if (!strcmp(name, "copied_image")) {
        through_image(gap, SIDE - 1, 1);
    } else {
        through_image(-1, SIDE - 2, 0);
    }
    return case_close(&e, 0);
}
