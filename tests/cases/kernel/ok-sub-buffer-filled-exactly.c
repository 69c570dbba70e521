// Correct: the launch is exactly as large as its sub-buffer.
// expect: none
#include "case.h"

static const char *source =
    "__kernel void scale(__global const int *in, __global int *out)\n"
    "{\n"
    "    out[get_global_id(0)] = 2 * in[get_global_id(0)];\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "scale");

    cl_int values[256] = {0}, err;
    cl_buffer_region front = {0, 12 * sizeof(cl_int)};
    cl_mem in = case_buffer(&e, CL_MEM_READ_ONLY, sizeof values, values);
    cl_mem whole = case_buffer(&e, CL_MEM_READ_WRITE, sizeof values, values);
    cl_mem out = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &front, &err);
    CHECK(err);

    size_t global = 12, local = 4;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseMemObject(whole));
    return case_close(&e, 0);
}
