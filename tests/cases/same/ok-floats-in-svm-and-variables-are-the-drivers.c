// Correct: floats pass through a program-scope variable and fine-grained SVM, on an out-of-order queue. The kernel
// that copies them out does no arithmetic, and must still give the driver's bits.
// expect: none
// needs: program-variables fine-svm out-of-order
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"

enum { ITEMS = 16 };

static const char *source =
    "__global float state[16];\n"
    "__kernel void advance(__global float *v)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    state[i] = tan(state[i] * 0.3f + v[i] + 0.37f * i) + native_exp(0.1f * i);\n"
    "    v[i] += 1;\n"
    "}\n"
    "__kernel void fetch(__global float *v) { v[get_global_id(0)] = state[get_global_id(0)]; }\n";

int main(void)
{
    case_env e = case_open();
    cl_int err;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-std=CL3.0", NULL, NULL));
    cl_kernel kernels[2];
    cl_uint *bits = clSVMAlloc(e.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, ITEMS * sizeof *bits, 0);
    memset(bits, 0, ITEMS * sizeof *bits);
    for (int i = 0; i < 2; i++) {
        kernels[i] = clCreateKernel(e.program, i ? "fetch" : "advance", &err);
        CHECK(err);
        CHECK(clSetKernelArgSVMPointer(kernels[i], 0, bits));
    }
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &err);
    CHECK(err);
    size_t global = ITEMS;
    cl_event events[4] = {clCreateUserEvent(e.context, &err)};
    for (int i = 0; i < 3; i++)
        CHECK(clEnqueueNDRangeKernel(queue, kernels[i / 2], 1, NULL, &global, NULL, 1, &events[i], &events[i + 1]));
    CHECK(clSetUserEventStatus(events[0], CL_COMPLETE));
    CHECK(clFinish(queue));
    for (int i = 0; i < ITEMS; i++)
        printf("%08x%c", bits[i], i + 1 < ITEMS ? ' ' : '\n');
    for (int i = 0; i < 4; i++)
        CHECK(clReleaseEvent(events[i]));
    for (int i = 0; i < 2; i++)
        CHECK(clReleaseKernel(kernels[i]));
    clSVMFree(e.context, bits);
    CHECK(clReleaseCommandQueue(queue));
    return case_close(&e, 0);
}
