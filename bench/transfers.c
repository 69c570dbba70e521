// transfers write|map KIB ROUNDS: streams blocks of KIB KiB through a kernel, and prints the seconds taken.
// Each round fills a block, uploads it, launches and reads the result, by non-blocking transfers or by maps.
#define CL_TARGET_OPENCL_VERSION 120
#include "../tests/cases/case.h"
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void launch(case_env *e, size_t bytes)
{
    size_t count = bytes / sizeof(float);
    CHECK(clEnqueueNDRangeKernel(e->queue, e->kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
}

static void by_transfers(case_env *e, cl_mem buffer, size_t bytes, char *in, char *out)
{
    memset(in, out[0] & 1, bytes);
    CHECK(clEnqueueWriteBuffer(e->queue, buffer, CL_FALSE, 0, bytes, in, 0, NULL, NULL));
    launch(e, bytes);
    CHECK(clEnqueueReadBuffer(e->queue, buffer, CL_FALSE, 0, bytes, out, 0, NULL, NULL));
    CHECK(clFinish(e->queue));
}

static void by_maps(case_env *e, cl_mem buffer, size_t bytes, char *in, char *out)
{
    in = clEnqueueMapBuffer(e->queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, NULL);
    memset(in, out[0] & 1, bytes);
    CHECK(clEnqueueUnmapMemObject(e->queue, buffer, in, 0, NULL, NULL));
    launch(e, bytes);
    void *result = clEnqueueMapBuffer(e->queue, buffer, CL_TRUE, CL_MAP_READ, 0, bytes, 0, NULL, NULL, NULL);
    memcpy(out, result, bytes);
    CHECK(clEnqueueUnmapMemObject(e->queue, buffer, result, 0, NULL, NULL));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return fputs("usage: transfers write|map KIB ROUNDS\n", stderr), 2;
    size_t bytes = atol(argv[2]) << 10;
    case_env e = case_open();
    case_build(&e, "kernel void scale(global float *v) { v[get_global_id(0)] = v[get_global_id(0)] * 3 + 1; }", "scale");
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, bytes, NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    char *in = calloc(1, bytes), *out = calloc(1, bytes);
    double start = 0;
    for (long round = 0; round <= atol(argv[3]); round++) {
        (strcmp(argv[1], "map") == 0 ? by_maps : by_transfers)(&e, buffer, bytes, in, out);
        // The first round compiles the kernel.
        if (round == 0)
            start = now();
    }
    printf("%.4f\n", now() - start);
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, 0);
}
