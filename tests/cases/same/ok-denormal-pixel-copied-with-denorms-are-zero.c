// Correct: -cl-denorms-are-zero does not apply to reading and writing images, so a denormal pixel is copied as it is.
// expect: none
// options: --engine
// needs: images
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

static const char *source =
    "__kernel void copy_pixel(__read_only image2d_t from, __write_only image2d_t to)\n"
    "{\n"
    "    write_imagef(to, (int2)(0, 0), read_imagef(from, (int2)(0, 0)));\n"
    "}\n";

enum { N = 4 };

int main(void)
{
    case_env e = case_open();
    cl_int err;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-denorms-are-zero", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "copy_pixel", &err);
    CHECK(err);
    cl_uint bits[N] = {1, 2, 3, 4}, got[N]; // as floats, the four smallest denormals
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
    cl_mem from = clCreateImage(e.context, CL_MEM_COPY_HOST_PTR, &format, &desc, bits, &err);
    CHECK(err);
    cl_mem to = clCreateImage(e.context, CL_MEM_WRITE_ONLY, &format, &desc, NULL, &err);
    CHECK(err);
    size_t global = 1, origin[3] = {0, 0, 0}, region[3] = {1, 1, 1};
    CHECK(clSetKernelArg(e.kernel, 0, sizeof from, &from));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof to, &to));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadImage(e.queue, to, CL_TRUE, origin, region, 0, 0, got, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += got[i] != bits[i];
    CHECK(clReleaseMemObject(from));
    CHECK(clReleaseMemObject(to));
    return case_close(&e, wrong);
}
