// Correct: the kernel follows a stored pointer into memory from malloc, as fine-grained system SVM allows.
// expect: none
// needs: system-svm
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <string.h>

static const char *source =
    "typedef struct { __global const int *items; } list;\n"
    "__kernel void unpack(__global const list *l, __global int *out)\n"
    "{\n"
    "    out[get_global_id(0)] = l->items[get_global_id(0)];\n"
    "}\n";

enum { N = 4 };

int main(void)
{
    case_env e = case_open();
    cl_int err;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-std=CL3.0", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "unpack", &err);
    CHECK(err);
    cl_int values[N] = {10, 20, 30, 40}, v[N] = {0};
    cl_int *items = malloc(sizeof values);
    if (!items)
        return 2;
    memcpy(items, values, sizeof values);
    cl_bool yes = CL_TRUE;
    CHECK(clSetKernelExecInfo(e.kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, sizeof yes, &yes));
    cl_mem list = case_buffer(&e, CL_MEM_READ_ONLY, sizeof items, &items);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = N;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof list, &list));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += v[i] != values[i];
    CHECK(clReleaseMemObject(list));
    CHECK(clReleaseMemObject(out));
    free(items);
    return case_close(&e, wrong);
}
