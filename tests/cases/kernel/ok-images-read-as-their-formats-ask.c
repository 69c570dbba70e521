// Correct: each image is read with the function for its channel type, and with a sampler that suits the coordinates.
// expect: none
// needs: images
#include "case.h"

static const char *source =
    "constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\n"
    "__kernel void levels(read_only image2d_t real, read_only image2d_t whole, sampler_t tiling, __global uint *out)\n"
    "{\n"
    "    int x = get_global_id(0);\n"
    "    out[x] = read_imageui(whole, NEAREST, (int2)(x, 0)).x + (read_imagef(real, tiling, (float2)(x / 4.0f)).x > 0);\n"
    "}\n";

enum { W = 8 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "levels");
    cl_uchar pixels[W * 4] = {0};
    cl_int err;
    cl_image_format formats[2] = {{CL_RGBA, CL_UNORM_INT8}, {CL_RGBA, CL_UNSIGNED_INT8}};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = W, .image_height = 1};
    cl_mem images[2];
    for (int i = 0; i < 2; i++) {
        images[i] = clCreateImage(e.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &formats[i], &shape, pixels, &err);
        CHECK(err);
        CHECK(clSetKernelArg(e.kernel, i, sizeof images[i], &images[i]));
    }
    cl_sampler tiling = clCreateSampler(e.context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, &err);
    CHECK(err);
    cl_mem out = case_buffer(&e, CL_MEM_WRITE_ONLY, W * sizeof(cl_uint), NULL);
    size_t global = W;
    CHECK(clSetKernelArg(e.kernel, 2, sizeof tiling, &tiling));
    CHECK(clSetKernelArg(e.kernel, 3, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    CHECK(clReleaseSampler(tiling));
    CHECK(clReleaseMemObject(images[0]));
    CHECK(clReleaseMemObject(images[1]));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
