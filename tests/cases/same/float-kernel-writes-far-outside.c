// Faulty: a float kernel writes so far outside its buffer that a device would crash. So neither launch may reach the
// device, although the second one's finding is only a repeat, and the right writes take effect once.
// expect: out-of-bounds
// message: the right elements are 2 and 2
#include "case.h"

static const char *source =
    "__kernel void scale(__global float *v)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    v[i < 2 ? i : i << 44] += cos(0.0f * i); // <-- here\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "scale");
    float v[4] = {0};
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, sizeof v, v);
    size_t global = 4;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    for (int i = 0; i < 2; i++)
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 0, sizeof v, v, 0, NULL, NULL));
    fprintf(stderr, "the right elements are %g and %g\n", v[0], v[1]);
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, 0);
}
