// Prints what a program and its kernel can learn of the first device, as `name: value` lines.
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_TARGET_OPENCL_VERSION 300
#include "case.h"
#include <string.h>

static const char *source =
    "kernel void macros(global int *seen)\n"
    "{\n"
    "    seen[0] = __LINE__;\n"
    "#ifdef __EMBEDDED_PROFILE__\n"
    "    seen[1] = 1;\n"
    "#endif\n"
    "#ifdef __IMAGE_SUPPORT__\n"
    "    seen[2] = 1;\n"
    "#endif\n"
    "#ifdef cl_khr_fp64\n"
    "    seen[3] = 1;\n"
    "#endif\n"
    "}\n";

static void text(case_env *e, const char *label, cl_device_info name)
{
    char value[8192];
    CHECK(clGetDeviceInfo(e->device, name, sizeof value, value, NULL));
    printf("%s: %s\n", label, value);
}

static void number(case_env *e, const char *label, cl_device_info name)
{
    cl_ulong value = 0;
    CHECK(clGetDeviceInfo(e->device, name, sizeof value, &value, NULL));
    printf("%s: %lu\n", label, (unsigned long)value);
}

static void image(const char *label, cl_mem made, cl_int *err)
{
    printf("%s: %d\n", label, *err);
    if (made)
        CHECK(clReleaseMemObject(made));
}

static void ask_kernel(case_env *e)
{
    int seen[4] = {0};
    char kept[1024];
    case_build(e, source, "macros");
    cl_mem buffer = case_buffer(e, CL_MEM_READ_WRITE, sizeof seen, seen);
    CHECK(clSetKernelArg(e->kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueTask(e->queue, e->kernel, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e->queue, buffer, CL_TRUE, 0, sizeof seen, seen, 0, NULL, NULL));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clGetProgramInfo(e->program, CL_PROGRAM_SOURCE, sizeof kept, kept, NULL));
    printf("kernel: line=%d embedded=%d images=%d fp64=%d\n", seen[0], seen[1], seen[2], seen[3]);
    printf("source: %s\n", strcmp(kept, source) ? "changed" : "same");
}

int main(void)
{
    case_env e = case_open();
    text(&e, "profile", CL_DEVICE_PROFILE);
    text(&e, "extensions", CL_DEVICE_EXTENSIONS);
    number(&e, "image support", CL_DEVICE_IMAGE_SUPPORT);
    number(&e, "2D width", CL_DEVICE_IMAGE2D_MAX_WIDTH);
    number(&e, "3D width", CL_DEVICE_IMAGE3D_MAX_WIDTH);

    cl_name_version listed[100];
    size_t size;
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof listed, listed, &size));
    printf("versioned:");
    for (size_t i = 0; i < size / sizeof *listed; i++)
        printf(" %s", listed[i].name);
    printf("\n");

    cl_int err;
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    image("2D image", clCreateImage2D(e.context, 0, &format, 4, 4, 0, NULL, &err), &err);
    image("3D image", clCreateImage3D(e.context, 0, &format, 4, 4, 4, 0, 0, NULL, &err), &err);
    ask_kernel(&e);
    return case_close(&e, 0);
}
