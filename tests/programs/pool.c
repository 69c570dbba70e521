// Adds to an array that comes from a pool, after another user has had its block.
// Usage: pool buffer|sub-buffer|svm correct|overrun|sliced|stale|gated|mapped|mistold
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include "clgdb_pool.h"
#include <string.h>

static const char *source =
    "__kernel void accumulate(__global float *sums)\n"
    "{\n"
    "    sums[get_global_id(0)] += 1; /* <-- here */\n"
    "}\n";

enum { BLOCK = 4096 };

static case_env e;
static void *block;
static int is_svm;

static void zero(size_t count)
{
    cl_float value = 0;
    if (is_svm)
        CHECK(clEnqueueSVMMemFill(e.queue, block, &value, sizeof value, count * sizeof value, 0, NULL, NULL));
    else
        CHECK(clEnqueueFillBuffer(e.queue, block, &value, sizeof value, 0, count * sizeof value, 0, NULL, NULL));
}

static void accumulate(size_t count, cl_event gate)
{
    CHECK(is_svm ? clSetKernelArgSVMPointer(e.kernel, 0, block) : clSetKernelArg(e.kernel, 0, sizeof block, &block));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &count, NULL, gate != NULL, gate ? &gate : NULL, NULL));
}

int main(int argc, char **argv)
{
#define IS(name) (strcmp(argv[1], name) == 0 || strcmp(argv[2], name) == 0)
    cl_int err;
    e = case_open();
    case_build(&e, source, "accumulate");
    cl_mem whole = case_buffer(&e, CL_MEM_READ_WRITE, IS("buffer") ? BLOCK : 2 * BLOCK, NULL);
    cl_buffer_region half = {BLOCK, BLOCK};
    is_svm = IS("svm");
    block = is_svm         ? clSVMAlloc(e.context, CL_MEM_READ_WRITE, BLOCK, 0)
            : IS("buffer") ? whole
                           : clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, &err);

    // The first user has more of the block than the second. With a gate, its launch runs after the block is reused.
    cl_event gate = IS("gated") ? clCreateUserEvent(e.context, &err) : NULL;
    clgdb_pool_allocated(block, 1020 * sizeof(cl_float));
    zero(1020);
    accumulate(1020, gate);

    void *mapped = NULL;
    if (IS("mapped") && is_svm)
        CHECK(clEnqueueSVMMap(e.queue, CL_TRUE, CL_MAP_WRITE, mapped = block, BLOCK, 0, NULL, NULL));
    else if (IS("mapped"))
        mapped = clEnqueueMapBuffer(e.queue, block, CL_TRUE, CL_MAP_WRITE, 0, BLOCK, 0, NULL, NULL, &err);
    clgdb_pool_allocated(block, IS("mistold") ? BLOCK + 1 : 1000 * sizeof(cl_float));
    if (IS("mistold"))
        clgdb_pool_allocated(&err, 1);
    if (mapped && is_svm)
        CHECK(clEnqueueSVMUnmap(e.queue, memset(mapped, 0, BLOCK), 0, NULL, NULL));
    else if (mapped)
        CHECK(clEnqueueUnmapMemObject(e.queue, block, memset(mapped, 0, BLOCK), 0, NULL, NULL));
    else if (!IS("stale"))
        zero(1000);
    cl_buffer_region all = {0, BLOCK};
    if (IS("sliced"))
        block = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &all, &err);
    accumulate(IS("overrun") || IS("sliced") ? 1004 : 1000, NULL);
    if (gate) {
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(clReleaseEvent(gate));
    }
    CHECK(clFinish(e.queue));

    if (is_svm)
        clSVMFree(e.context, block);
    else if (block != whole)
        CHECK(clReleaseMemObject(block));
    CHECK(clReleaseMemObject(whole));
    return case_close(&e, 0);
}
