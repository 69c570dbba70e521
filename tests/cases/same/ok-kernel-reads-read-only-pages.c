// Correct: a buffer lies in read-only pages, as a mapped file's data does after its header. The kernel only
// reads it, and writes another such buffer, which it gets twice.
// expect: none
#include "case.h"
#include <sys/mman.h>

static const char *source = "kernel void copy(global int *in, global int *out, global int *out_again)\n"
                            "{\n"
                            "    out[0] = in[0] + out_again[1];\n"
                            "}\n";

enum { PAGE = 4096 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "copy");
    cl_int *file = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_int *own = file + PAGE / sizeof *file, result = 0;
    file[1] = 4;
    own[2] = 30;
    mprotect(file, PAGE, PROT_READ);
    cl_mem in = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, 4000, file + 1, NULL);
    cl_mem out = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, 4000, own + 1, NULL);
    size_t one = 1;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clSetKernelArg(e.kernel, 2, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, result != 34);
}
