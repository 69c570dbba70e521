// shadow KIB: the most that the checks need. A kernel writes each byte of four unwritten buffers, of KIB KiB in all.
#define CL_TARGET_OPENCL_VERSION 120
#include "../tests/cases/case.h"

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
    cl_mem buffers[4];
    for (int i = 0; i < 4; i++) {
        buffers[i] = case_buffer(&e, CL_MEM_READ_WRITE, bytes, NULL);
        CHECK(clSetKernelArg(e.kernel, i, sizeof(cl_mem), &buffers[i]));
    }
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &bytes, &group, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    for (int i = 0; i < 4; i++)
        CHECK(clReleaseMemObject(buffers[i]));
    return case_close(&e, 0);
}
