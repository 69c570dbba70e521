// Correct: linear filtering, whose weights each driver rounds in its own way. The second launch is held, and its
// sampler and image are released meanwhile.
// expect: none
// needs: images
#include "case.h"

enum { SIDE = 4, SAMPLES = 32 };

static const char *source =
    "__kernel void sample_line(__global float *out, __read_only image2d_t image, sampler_t sampler)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] += read_imagef(image, sampler, (float2)(0.6f + 0.083f * i, 3.3f - 0.071f * i)).x;\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "sample_line");
    cl_int err;
    cl_uchar pixels[4 * SIDE * SIDE];
    cl_uint bits[SAMPLES] = {0};
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = i * i * 37 % 251;
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE};
    cl_mem image = clCreateImage(e.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, &err);
    CHECK(err);
    cl_sampler sampler = clCreateSampler(e.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, &err);
    CHECK(err);
    cl_event gate = clCreateUserEvent(e.context, &err);
    CHECK(err);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof bits, bits);
    size_t global = SAMPLES;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof image, &image));
    CHECK(clSetKernelArg(e.kernel, 2, sizeof sampler, &sampler));
    for (int is_held = 0; is_held < 2; is_held++) {
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, is_held, is_held ? &gate : NULL, NULL));
        if (is_held) {
            CHECK(clReleaseSampler(sampler));
            CHECK(clReleaseMemObject(image));
            CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        }
        CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof bits, bits, 0, NULL, NULL));
        for (int i = 0; i < SAMPLES; i++)
            printf("%08x%c", bits[i], i + 1 < SAMPLES ? ' ' : '\n');
    }
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
