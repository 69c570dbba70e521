// Buffers and images of many kinds, all filled by the time that `ready` is called.
#include "case.h"
#include <math.h>

typedef struct {
    cl_char tag;
    cl_float3 at;
    cl_int hits[2];
} host_spot;

static const char *source =
    "typedef struct { char tag; float3 at; int hits[2]; } spot;\n"
    "kernel void fill(global float *ramp, global float3 *points, global half *halves, global spot *spots,\n"
    "                 local int *scratch, int2 pair)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    ramp[i] = i == 5 ? NAN : i == 9 ? INFINITY : i * 0.5f;\n"
    "    if (i >= 4) return;\n"
    "    points[i] = (float3)(i, 10 + i, 20 + i);\n"
    "    vstore_half(i * 0.1f, i, halves);\n"
    "    spots[i].tag = i; spots[i].at = points[i]; spots[i].hits[0] = pair.x; spots[i].hits[1] = -i;\n"
    "}\n";

static void ready(void) {}

int main(void)
{
    enum { COUNT = 1024 };
    case_env e = case_open();
    case_build(&e, source, "fill");
    cl_mem ramp = case_buffer(&e, CL_MEM_READ_WRITE, COUNT * sizeof(float), NULL); // ramp made
    cl_mem points = case_buffer(&e, CL_MEM_HOST_NO_ACCESS, 4 * sizeof(cl_float3), NULL);
    cl_mem others[2] = {case_buffer(&e, 0, 4 * sizeof(cl_half), NULL), case_buffer(&e, 0, 4 * sizeof(host_spot), NULL)};
    cl_buffer_region region = {2048, 400};
    cl_mem part = clCreateSubBuffer(ramp, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    cl_uchar pixels[2][3][4] = {{{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}}, {{51, 102, 153, 255}}};
    cl_image_format format = {CL_BGRA, CL_UNORM_INT8};
    cl_image_desc plane = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 3, .image_height = 2};
    cl_mem picture = clCreateImage(e.context, CL_MEM_COPY_HOST_PTR, &format, &plane, pixels, NULL);
    cl_mem arguments[] = {ramp, points, others[0], others[1]};
    for (int i = 0; i < 4; i++)
        CHECK(clSetKernelArg(e.kernel, i, sizeof(cl_mem), &arguments[i]));
    cl_int2 pair = {{7, -8}};
    CHECK(clSetKernelArg(e.kernel, 4, 64, NULL));
    CHECK(clSetKernelArg(e.kernel, 5, sizeof pair, &pair));
    size_t count = COUNT;
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &count, NULL, 0, NULL, NULL)); // launch
    CHECK(clFinish(e.queue));
    host_spot origin = {0};
    float expected[COUNT], seen = origin.at.s[0];
    for (int i = 0; i < COUNT; i++)
        expected[i] = i * 0.5f;
    ready(); // filled

    cl_event gate = clCreateUserEvent(e.context, NULL);
    CHECK(clEnqueueFillBuffer(e.queue, part, &seen, sizeof seen, 0, 400, 1, &gate, NULL)); // gated
    CHECK(clEnqueueReadBuffer(e.queue, ramp, CL_FALSE, 12, sizeof seen, &seen, 0, NULL, NULL));
    ready(); // blocked

    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(e.queue));
    printf("ramp[3] = %g\n", seen);
    clReleaseEvent(gate);
    cl_mem all[] = {part, picture, ramp, points, others[0], others[1]};
    for (int i = 0; i < 6; i++)
        clReleaseMemObject(all[i]);
    return case_close(&e, expected[2] != 1); // released
}
