// Usage: launch FILE KERNEL GLOBAL LOCAL [OFFSET [LAUNCHES]], with sizes such as 16,8.
// Runs one kernel of FILE on in[i] = i, and prints the start of its output.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <string.h>

enum { MOST_SHOWN = 1024, MOST_SOURCE = 1 << 16 };

static cl_uint parse_sizes(const char *text, size_t sizes[3])
{
    return sscanf(text, "%zu,%zu,%zu", &sizes[0], &sizes[1], &sizes[2]);
}

static void set_extra_arguments(cl_kernel kernel, const char *name, size_t group_size)
{
    struct { cl_int offset; cl_float4 weights; } params = {100, {{1, 2, 3, 4}}};
    cl_uchar4 tint = {{65, 66, 67, 0}};
    if (!strcmp(name, "reduce"))
        CHECK(clSetKernelArg(kernel, 2, group_size * sizeof(cl_int), NULL));
    if (!strcmp(name, "shade")) {
        CHECK(clSetKernelArg(kernel, 2, sizeof params, &params));
        CHECK(clSetKernelArg(kernel, 3, sizeof tint, &tint));
    }
}

int main(int argc, char **argv)
{
    static char source[MOST_SOURCE];
    size_t global[3] = {1, 1, 1}, local[3] = {1, 1, 1}, offset[3] = {0};
    FILE *file = argc < 5 ? NULL : fopen(argv[1], "rb");
    if (!file || !fread(source, 1, sizeof source - 1, file))
        return 2;
    fclose(file);
    cl_uint dimensions = parse_sizes(argv[3], global);
    parse_sizes(argv[4], local);
    parse_sizes(argc > 5 ? argv[5] : "0", offset);
    size_t count = global[0] * global[1] * global[2], bytes = (count + 1) * sizeof(cl_int);
    cl_int *values = calloc(1, bytes);

    case_env env = case_open();
    case_build(&env, source, argv[2]);
    cl_mem out = case_buffer(&env, CL_MEM_READ_WRITE, bytes, values);
    for (size_t i = 0; i < count; i++)
        values[i] = i;
    cl_mem in = case_buffer(&env, CL_MEM_READ_ONLY, bytes, values);
    CHECK(clSetKernelArg(env.kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(env.kernel, 1, sizeof in, &in));
    set_extra_arguments(env.kernel, argv[2], local[0]);
    void *shared = strcmp(argv[2], "early_read") ? NULL : clSVMAlloc(env.context, CL_MEM_READ_WRITE, bytes, 0);
    if (shared)
        CHECK(clSetKernelArgSVMPointer(env.kernel, 2, shared));
    for (int left = argc > 6 ? atoi(argv[6]) : 1; left > 0; left--) {
        cl_int status = clEnqueueNDRangeKernel(env.queue, env.kernel, dimensions, offset, global, local, 0, NULL, NULL); // @enqueue
        CHECK(status);
    }
    CHECK(clEnqueueReadBuffer(env.queue, out, CL_TRUE, 0, bytes, values, 0, NULL, NULL));
    printf("output:");
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++)
        printf(" %d", values[i]);
    printf("\n");
    cl_int mark = -7;
    CHECK(clEnqueueFillBuffer(env.queue, out, &mark, sizeof mark, 0, 8 * sizeof mark, 0, NULL, NULL)); // @fill
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    if (shared)
        clSVMFree(env.context, shared);
    free(values);
    return case_close(&env, 0);
}
