// What the cases in this folder share: buffers of N ints, and a kernel with an input and an output.
#include "case.h"
#include <string.h>

enum { N = 64, BYTES = N * sizeof(cl_int) };

static cl_int zeros[N], results[N];

static inline cl_mem fresh(case_env *e) { return case_buffer(e, CL_MEM_READ_WRITE, BYTES, NULL); }
static inline cl_mem cleared(case_env *e) { return case_buffer(e, CL_MEM_READ_WRITE, BYTES, zeros); }

// A null buffer leaves its argument as it is.
static inline void launch(case_env *e, cl_mem in, cl_mem out)
{
    size_t global = N, local = 16;
    if (in)
        CHECK(clSetKernelArg(e->kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(e->kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e->queue, e->kernel, 1, NULL, &global, &local, 0, NULL, NULL));
}

static inline void download(case_env *e, cl_mem buffer, size_t bytes)
{
    CHECK(clEnqueueReadBuffer(e->queue, buffer, CL_TRUE, 0, bytes, results, 0, NULL, NULL));
}

static inline int close_with(case_env *e, cl_mem in, cl_mem out)
{
    CHECK(clFinish(e->queue));
    if (in)
        CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    return case_close(e, 0);
}
