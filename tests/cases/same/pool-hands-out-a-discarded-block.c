// A pool reuses a written buffer. It gives out a sub-buffer and discards its contents, and the kernel adds to it.
// expect: uninitialized
// message: sums[0]
#include "case.h"

#ifndef HOW
#define HOW CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED
#endif

static const char *source =
    "kernel void accumulate(global int *sums)\n"
    "{\n"
    "    sums[get_global_id(0)] += 1; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "accumulate");
    cl_int earlier[1024] = {0}, err;
    size_t items = 100;
    cl_mem pooled = case_buffer(&e, CL_MEM_READ_WRITE, sizeof earlier, earlier);
    cl_buffer_region asked = {1024, items * sizeof(cl_int)};
    cl_mem block = clCreateSubBuffer(pooled, 0, CL_BUFFER_CREATE_TYPE_REGION, &asked, &err);
    CHECK(clEnqueueMigrateMemObjects(e.queue, 1, &block, HOW, 0, NULL, NULL));
    CHECK(clSetKernelArg(e.kernel, 0, sizeof block, &block));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    CHECK(clFinish(e.queue) | clReleaseMemObject(block) | clReleaseMemObject(pooled));
    return case_close(&e, 0);
}
