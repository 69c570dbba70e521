// A small launch writes a few elements of a large buffer, and another reads element argv[1] of it, or of its copy.
// A driver that compiles the `//device` line writes one more element, at argv[2]. If that is
// negative, the kernel writes only zeros, and a number that it leaves in `places` tells of the one more.
#include "case.h"

static const char *source = "kernel void mark(global float *data, int extra, global int *places) {\n"
                            "    float made = get_global_id(0) * 0.5f;\n"
                            "    if (made < 3) data[get_global_id(0)] = extra < 0 ? 0 : made;\n"
                            "    if (made == 0) *places = 0;\n"
                            "    //device if (made == 0) data[*places = abs(extra)] = extra > 0;\n"
                            "}\n"
                            "kernel void use(global float *data, int at) { data[0] = 1 + data[at]; }\n";

int main(int argc, char **argv)
{
    enum { BYTES = 64 << 20 };
    case_env e = case_open();
    case_build(&e, source, "mark");
    cl_kernel kernels[] = {e.kernel, clCreateKernel(e.program, "use", NULL)};
    cl_mem data = case_buffer(&e, 0, BYTES, NULL), copy = case_buffer(&e, 0, BYTES, NULL);
    cl_mem places = case_buffer(&e, 0, sizeof(int), NULL);
    CHECK(clSetKernelArg(e.kernel, 2, sizeof places, &places));
    for (int k = 0; k < 2; k++) {
        CHECK(clSetKernelArg(kernels[k], 0, sizeof data, k && argc > 3 ? &copy : &data));
        CHECK(clSetKernelArg(kernels[k], 1, sizeof(int), &(int){atoi(argv[2 - k])}));
        CHECK(clEnqueueNDRangeKernel(e.queue, kernels[k], 1, NULL, &(size_t){k ? 1 : 8}, NULL, 0, NULL, NULL));
        CHECK(clEnqueueCopyBuffer(e.queue, data, copy, 0, 0, k ? 4 : 1 << 20, 0, NULL, NULL));
    }
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(data));
    CHECK(clReleaseMemObject(copy));
    CHECK(clReleaseMemObject(places));
    CHECK(clReleaseKernel(kernels[1]));
    return case_close(&e, 0);
}
