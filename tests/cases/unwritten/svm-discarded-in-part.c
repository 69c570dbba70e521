// A migration discards a part of an allocation, which a kernel then adds to its output.
// expect: uninitialized
// needs: svm
// message: in[32]
#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "in_and_out.h"

#ifndef CORRECT
#define CORRECT 0
#endif

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    out[get_global_id(0)] += in[get_global_id(0)]; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem out = cleared(&e);
    char *in = clSVMAlloc(e.context, 0, 2 * BYTES, 0);
    CHECK(clEnqueueSVMMemFill(e.queue, in, zeros, 1, 2 * BYTES, 0, NULL, NULL));
    const void *part = in + (CORRECT ? BYTES : BYTES / 2);
    size_t size = BYTES / 2;
    CHECK(clEnqueueSVMMigrateMem(e.queue, 1, &part, &size, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, in));
    launch(&e, NULL, out);
    CHECK(clFinish(e.queue));
    clSVMFree(e.context, in);
    return close_with(&e, NULL, out);
}
