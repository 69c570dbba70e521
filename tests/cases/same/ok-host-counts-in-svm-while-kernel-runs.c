// Correct: in fine-grained SVM the host counts in the first word while the kernel writes other bytes,
// each once and in a scattered order. No step of the count may be lost.
// expect: none
// needs: fine-svm svm-atomics
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <string.h>

static const char *source =
    "__kernel void mark(__global uchar *block)\n"
    "{\n"
    "    uint i = get_global_id(0);\n"
    "    i = (i * 0x9E3779B1u) & 0xfffff; // these four steps permute 0 .. 2^20 - 1\n"
    "    i ^= i >> 9;\n"
    "    i = (i * 0x85EBCA6Bu) & 0xfffff;\n"
    "    i ^= i >> 11;\n"
    "    block[64 + i] = 1;\n"
    "}\n";

enum { HEADER = 64, N = 1 << 20 };

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "mark");
    cl_svm_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    cl_uchar *block = clSVMAlloc(e.context, flags, HEADER + N, 0);
    if (!block)
        return 2;
    memset(block, 0, HEADER + N);
    volatile cl_uint *count = (cl_uint *)block;
    size_t global = N, local = 64;
    cl_event done;
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, block));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, &done));
    CHECK(clFlush(e.queue));
    cl_uint steps = 0;
    cl_int status;
    do {
        *count += 1;
        steps += 1;
        CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    } while (status > CL_COMPLETE);
    CHECK(clFinish(e.queue));
    int wrong = *count != steps;
    for (int i = 0; i < N; i++)
        wrong += block[HEADER + i] != 1;
    CHECK(clReleaseEvent(done));
    clSVMFree(e.context, block);
    return case_close(&e, wrong);
}
