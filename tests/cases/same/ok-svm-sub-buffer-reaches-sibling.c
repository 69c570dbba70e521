// One SVM allocation backs a buffer with two sub-buffers, and the kernel gets both.
// It indexes from the first into the second, which SVM's single address space makes
// the same memory, so drivers must make it work.
// expect: none
// needs: svm
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"

static const char *source =
    "__kernel void number(__global int *low, __global int *high)\n"
    "{\n"
    "    low[get_global_id(0)] = get_global_id(0) + 1;\n"
    "}\n";

enum { N = 512 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "number");
    cl_int err, zero = 0, out[N];
    void *svm = clSVMAlloc(e.context, CL_MEM_READ_WRITE, sizeof out, 0);
    cl_mem whole = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, sizeof out, svm, &err), half[2];
    CHECK(err);
    CHECK(clEnqueueFillBuffer(e.queue, whole, &zero, sizeof zero, 0, sizeof out, 0, NULL, NULL));
    for (int i = 0; i < 2; i++) {
        cl_buffer_region region = {i * sizeof out / 2, sizeof out / 2};
        half[i] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
        CHECK(err);
        CHECK(clSetKernelArg(e.kernel, i, sizeof half[i], &half[i]));
    }
    size_t global = N;
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, whole, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));

    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += out[i] != i + 1;
    CHECK(clReleaseMemObject(half[0]));
    CHECK(clReleaseMemObject(half[1]));
    CHECK(clReleaseMemObject(whole));
    clSVMFree(e.context, svm);
    return case_close(&e, wrong);
}
