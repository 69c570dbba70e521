// With system SVM, a kernel may write an allocation that it was not told of. The next launch reads it.
// expect: none
// needs: system-svm
// left to the engine: its stored pointers may lead to memory of unknown size
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out, ulong address)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    if (address)\n"
    "        ((__global int *)address)[i] = i;\n"
    "    else\n"
    "        out[i] = in[i] + 1;\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem out = cleared(&e);
    cl_int *in = clSVMAlloc(e.context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_ulong address = (size_t)in, none = 0;
    CHECK(clSetKernelArg(e.kernel, 2, sizeof address, &address));
    launch(&e, out, out);
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, in));
    CHECK(clSetKernelArg(e.kernel, 2, sizeof none, &none));
    launch(&e, NULL, out);
    download(&e, out, BYTES);
    clSVMFree(e.context, in);
    return close_with(&e, NULL, out);
}
