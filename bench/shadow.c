// shadow KIB: the most that the checks need. Four buffers, of KIB KiB in all, hold data that is no zeros, and an
// unwritten byte on each page. A kernel writes all their bytes, one at a time.
#define CL_TARGET_OPENCL_VERSION 120
#include "../tests/cases/case.h"

#include <string.h>

enum { BALLAST = 16 << 20 };

int main(int argc, char **argv)
{
    if (argc != 2)
        return fputs("usage: shadow KIB\n", stderr), 2;
    size_t bytes = (atol(argv[1]) << 10) / 4, group = 256;
    case_env e = case_open();
    case_build(&e,
               "kernel void fill(global uchar *a, global uchar *b, global uchar *c, global uchar *d) {"
               "    size_t i = get_global_id(0);"
               "    a[i] = b[i] = c[i] = d[i] = i;"
               "}",
               "fill");
    char ones[4096];
    memset(ones, 1, sizeof ones);
    cl_mem buffers[4];
    for (int i = 0; i < 4; i++) {
        buffers[i] = case_buffer(&e, CL_MEM_READ_WRITE, bytes, NULL);
        // In pieces, so that the host's own peak of memory hides nothing.
        for (size_t at = 0; at < bytes; at += sizeof ones) {
            size_t size = bytes - at < sizeof ones ? bytes - at : sizeof ones;
            CHECK(clEnqueueWriteBuffer(e.queue, buffers[i], CL_TRUE, at, size - 1, ones, 0, NULL, NULL));
        }
        CHECK(clSetKernelArg(e.kernel, i, sizeof(cl_mem), &buffers[i]));
    }
    // The first launch loads the kernel. With the ballast, the process has its peak in the second, however small.
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &group, &group, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    char *volatile ballast = memset(malloc(BALLAST), 1, BALLAST);
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &bytes, &group, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    free(ballast);
    for (int i = 0; i < 4; i++)
        CHECK(clReleaseMemObject(buffers[i]));
    return case_close(&e, 0);
}
