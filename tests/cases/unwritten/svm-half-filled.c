// Only half of an SVM allocation is filled.
// expect: uninitialized
// needs: svm
// message: computed from in[32]
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i] + 1; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem out = cleared(&e);
    cl_int *in = clSVMAlloc(e.context, CL_MEM_READ_WRITE, BYTES, 0);
    CHECK(clEnqueueSVMMemFill(e.queue, in, zeros, sizeof *in, BYTES / 2, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, in));
    launch(&e, NULL, out);
    download(&e, out, BYTES);
    clSVMFree(e.context, in);
    return close_with(&e, NULL, out);
}
