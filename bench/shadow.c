// shadow KIB KERNEL: the most that the checks need. Eight buffers, of KIB KiB in all, hold data that is no zeros,
// and an unwritten byte on each page. Each kernel writes single bytes, and is the worst case of one kind of run:
//   most     writes six of the buffers, the most that get full cells on several cores
//   every    writes all eight, and so gets compact cells
//   scatter  writes each 64 KiB of them in no order, and so runs again on one core
#define CL_TARGET_OPENCL_VERSION 120
#include "../tests/cases/case.h"

#include <string.h>

enum { BUFFERS = 8, BALLAST = 16 << 20 };

static const char *SOURCE =
    "#define BUFFERS global uchar *a, global uchar *b, global uchar *c, global uchar *d,"
    "                global uchar *e, global uchar *f, global uchar *g, global uchar *h\n"
    "#define SIX if (get_global_id(1) == 0) a[i] = b[i] = c[i] = d[i] = e[i] = f[i]\n"
    "kernel void most(BUFFERS) { size_t i = get_global_id(0); SIX = i % 2 ? g[i] : h[i]; }"
    "kernel void every(BUFFERS) { size_t i = get_global_id(0); SIX = g[i] = h[i] = i; }"
    "kernel void scatter(BUFFERS) {"
    "    size_t id = get_global_id(0), count = get_global_size(0), run = min(count & -count, (size_t)1 << 16);"
    "    size_t i = id - id % run + id * (2 * id + 1) % run;"
    "    SIX = g[i] = h[i] = i;"
    "}";

int main(int argc, char **argv)
{
    if (argc != 3)
        return fputs("usage: shadow KIB most|every|scatter\n", stderr), 2;
    size_t bytes = (atol(argv[1]) << 10) / BUFFERS, group = 128;
    case_env e = case_open();
    case_build(&e, SOURCE, argv[2]);
    char ones[4096];
    memset(ones, 1, sizeof ones);
    cl_mem buffers[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i] = case_buffer(&e, CL_MEM_READ_WRITE, bytes, NULL);
        // In pieces, so that the host's own peak of memory hides nothing.
        for (size_t at = 0; at < bytes; at += sizeof ones) {
            size_t size = bytes - at < sizeof ones ? bytes - at : sizeof ones;
            CHECK(clEnqueueWriteBuffer(e.queue, buffers[i], CL_TRUE, at, size - 1, ones, 0, NULL, NULL));
        }
        CHECK(clSetKernelArg(e.kernel, i, sizeof(cl_mem), &buffers[i]));
    }
    // Two launches load the kernel and start all the threads, whatever the size, and leave it looking slow enough
    // for them. With the ballast, the process has its peak in the third, however small.
    size_t wide[] = {group, 4096}, row[] = {group, 1};
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 2, NULL, wide, row, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &group, &group, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    char *volatile ballast = memset(malloc(BALLAST), 1, BALLAST);
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &bytes, &group, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    free(ballast);
    for (int i = 0; i < BUFFERS; i++)
        CHECK(clReleaseMemObject(buffers[i]));
    return case_close(&e, 0);
}
