// One kernel of a program with a variable cannot run on the engine. So all stay on the device, and see one value.
// expect: unsupported
// message: counter 2
// driver: pocl7 (inline assembly for the host's processor)
#include "case.h"

static const char *source =
    "global int counter;\n"
    "kernel void plain(global int *out) { *out = ++counter; }\n"
    "kernel void with_assembly(global int *out) { __asm__ volatile(\"nop\"); *out = ++counter; }\n";

int main(void)
{
    case_env e = case_open();
    cl_int seen = 0, err;
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, &err);
    CHECK(clBuildProgram(e.program, 1, &e.device, "-cl-std=CL3.0", NULL, NULL));
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof seen, &seen);
    size_t one = 1;
    for (int i = 0; i < 2; i++) {
        cl_kernel kernel = clCreateKernel(e.program, i ? "with_assembly" : "plain", &err);
        CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
        CHECK(clEnqueueNDRangeKernel(e.queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL)); /* <-- here */
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof seen, &seen, 0, NULL, NULL));
    fprintf(stderr, "counter %d\n", seen);
    CHECK(clReleaseMemObject(out));
    return case_close(&e, seen != 2);
}
