// Each quarter of an SVM allocation is written in another way.
// expect: none
// needs: svm
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i] + 1;\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem out = cleared(&e);
    cl_int *in = clSVMAlloc(e.context, CL_MEM_READ_WRITE, BYTES, 0);
    size_t quarter = BYTES / 4;
    CHECK(clEnqueueSVMMemFill(e.queue, in, zeros, sizeof *in, quarter, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_FALSE, in + 16, in, quarter, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, quarter, in + 32, 0, NULL, NULL));
    CHECK(clEnqueueSVMMap(e.queue, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, in + 48, quarter, 0, NULL, NULL));
    memset(in + 48, 0, quarter);
    CHECK(clEnqueueSVMUnmap(e.queue, in + 48, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, in));
    launch(&e, NULL, out);
    download(&e, out, BYTES);
    clSVMFree(e.context, in);
    return close_with(&e, NULL, out);
}
