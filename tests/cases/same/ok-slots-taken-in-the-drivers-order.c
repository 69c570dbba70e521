// Correct: each work-item takes a slot, and writes only part of it. Which bytes those are depends on the order.
// expect: none
#include "case.h"

static const char *source =
    "kernel void emit(global int *lengths, global float *data, global float *sums, global int *count) {\n"
    "    int i = get_global_id(0), slot = atomic_inc(count);\n"
    "    lengths[slot] = 1 + i % 3;\n"
    "    for (int k = 0; k <= i % 3; k++) data[4 * slot + k] = 1 + i * 0.5f;\n"
    "}\n"
    "kernel void sum(global int *lengths, global float *data, global float *sums) {\n"
    "    float sum = 0;\n"
    "    for (int k = 0, slot = get_global_id(0); k < lengths[slot]; k++) sum += data[4 * slot + k];\n"
    "    sums[get_global_id(0)] = sum;\n"
    "}\n";

enum { N = 1 << 15 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "emit");
    cl_kernel kernels[] = {e.kernel, clCreateKernel(e.program, "sum", NULL)};
    cl_mem buffers[4];
    for (int b = 0; b < 4; b++)
        buffers[b] = b < 3 ? case_buffer(&e, 0, 16 * N, NULL) : case_buffer(&e, 0, sizeof(int), &(int){0});
    for (int k = 0; k < 2; k++) {
        for (int b = 0; b < 4 - k; b++)
            CHECK(clSetKernelArg(kernels[k], b, sizeof(cl_mem), &buffers[b]));
        CHECK(clEnqueueNDRangeKernel(e.queue, kernels[k], 1, NULL, &(size_t){N}, &(size_t){64}, 0, NULL, NULL));
    }
    CHECK(clFinish(e.queue));
    for (int b = 0; b < 4; b++)
        CHECK(clReleaseMemObject(buffers[b]));
    CHECK(clReleaseKernel(kernels[1]));
    return case_close(&e, 0);
}
