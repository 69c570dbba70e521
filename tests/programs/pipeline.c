// Usage: pipeline FILE FACTOR [extra | crash | shared]. Sends in[i] = i through the kernels of pipeline.cl.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include "case.h"

enum { N = 64 };
static case_env env;

static void launch(const char *name, cl_mem out, cl_mem in, float factor, void *shared)
{
    size_t global = N, local = 8;
    cl_kernel kernel = clCreateKernel(env.program, name, NULL);
    CHECK(shared ? clSetKernelArgSVMPointer(kernel, 0, shared) : clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof in, &in));
    if (!strcmp(name, "scale"))
        CHECK(clSetKernelArg(kernel, 2, sizeof factor, &factor));
    CHECK(clEnqueueNDRangeKernel(env.queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clReleaseKernel(kernel));
}

int main(int argc, char **argv)
{
    static char source[4096];
    const char *mode = argc > 3 ? argv[3] : "";
    float values[N];
    FILE *file = fopen(argv[1], "rb");
    if (!file || !fread(source, 1, sizeof source - 1, file))
        return 2;
    for (int i = 0; i < N; i++)
        values[i] = i;
    env = case_open();
    case_build(&env, source, "scale");
    cl_mem buffers[4];
    for (int i = 0; i < 4; i++)
        buffers[i] = case_buffer(&env, CL_MEM_READ_WRITE, sizeof values, NULL);
    cl_mem input = buffers[0], scaled = buffers[1], copy = buffers[2], result = buffers[3];
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_mem picture = clCreateImage2D(env.context, CL_MEM_READ_WRITE, &format, 8, 8, 0, NULL, NULL);
    float *shared = strcmp(mode, "shared") ? NULL : clSVMAlloc(env.context, CL_MEM_READ_WRITE, sizeof values, 0);

    CHECK(clEnqueueWriteBuffer(env.queue, input, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL)); // @upload
    if (!strcmp(mode, "extra"))
        launch("scale", scaled, input, 100, NULL);
    launch("scale", scaled, input, atof(argv[2]), NULL);
    CHECK(clEnqueueCopyBuffer(env.queue, scaled, copy, 0, 0, sizeof values, 0, NULL, NULL));
    launch("smooth", scaled, copy, 0, NULL); // @smooth
    if (!strcmp(mode, "crash") && clFinish(env.queue) == CL_SUCCESS)
        _Exit(0);
    launch("paint", picture, scaled, 0, NULL);
    launch("pick", result, picture, 0, NULL);
    if (shared)
        launch("scale", NULL, result, 10, shared);
    CHECK(clEnqueueReadBuffer(env.queue, result, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    printf("output: %g %g %g\n", values[0], values[1], values[10]); // @end
    if (shared)
        clSVMFree(env.context, shared);
    for (int i = 0; i < 4; i++)
        CHECK(clReleaseMemObject(buffers[i]));
    CHECK(clReleaseMemObject(picture));
    return case_close(&env, 0);
}
