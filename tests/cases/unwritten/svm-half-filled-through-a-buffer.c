// A buffer over the second half of an SVM allocation is filled only in part, by the host and by a kernel.
// expect: uninitialized
// needs: svm
// message: computed from in[64]
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "in_and_out.h"

#ifndef CORRECT
#define CORRECT 0
#endif

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i] + in[64 + i]; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_int *all = clSVMAlloc(e.context, CL_MEM_READ_WRITE, 4 * BYTES, 0), err;
    cl_mem first = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES, all + 2 * N, &err);
    cl_mem second = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES, all + 3 * N, &err);
    cl_mem out = cleared(&e);
    CHECK(clEnqueueSVMMemFill(e.queue, all, zeros, sizeof *all, 2 * BYTES, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, all));
    launch(&e, NULL, first);
    size_t start = CORRECT ? 0 : sizeof *all;
    CHECK(clEnqueueWriteBuffer(e.queue, second, CL_TRUE, start, BYTES - start, zeros, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, all + 2 * N));
    launch(&e, NULL, out);
    download(&e, out, BYTES);
    CHECK(clReleaseMemObject(first));
    CHECK(clReleaseMemObject(second));
    clSVMFree(e.context, all);
    return close_with(&e, NULL, out);
}
