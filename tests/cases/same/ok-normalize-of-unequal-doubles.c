// Correct: normalize of a double2 with one huge and one tiny lane. Every input and the
// exact result (1, 1e-305) are normal numbers, so the small lane must be good to a few ULP.
// expect: none
// options: --engine
// needs: cl_khr_fp64
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"
#include <math.h>

static const char *source =
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "__kernel void unit(__global double2 *v) { *v = normalize(*v); }\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "unit");
    cl_double v[2] = {1e160, 1e-145}, expected = v[1] / v[0];
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t one = 1;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    printf("got %.17g, expected %.17g\n", v[1], expected);
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, !(v[1] > expected * (1 - 1e-14) && v[1] < expected * (1 + 1e-14)));
}
