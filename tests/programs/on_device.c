// Launches the kernel `work` of a file, and prints the start of its results.
//   on_device FILE ITEMS [OPTIONS [parts]]
// The kernel takes (global float *out, global const float *in). Both have 64 elements; in[i] is i.
// With `parts`, out is the second half of a larger buffer.
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

enum { N = 64 };

int main(int argc, char **argv)
{
    static char text[4096];
    const char *source = text;
    fread(text, 1, sizeof text - 1, fopen(argv[1], "r"));
    case_env e = case_open();
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(e.program, 0, NULL, argc > 3 ? argv[3] : "", NULL, NULL));
    e.kernel = clCreateKernel(e.program, "work", NULL);

    float v[N];
    for (int i = 0; i < N; i++)
        v[i] = i;
    cl_mem whole = case_buffer(&e, CL_MEM_READ_WRITE, argc > 4 ? 2 * sizeof v : sizeof v, NULL), out = whole, parent;
    cl_mem in = case_buffer(&e, CL_MEM_READ_ONLY, sizeof v, v);
    if (argc > 4)
        out = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){sizeof v, sizeof v}, NULL);
    size_t items = atoi(argv[2]), one = 1, size, offset;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out) | clSetKernelArg(e.kernel, 1, sizeof in, &in));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, &one, 0, NULL, NULL)); /* <-- here */
    CHECK(clEnqueueReadBuffer(e.queue, whole, CL_TRUE, argc > 4 ? sizeof v : 0, sizeof v, v, 0, NULL, NULL));
    printf("%g %g %g\n", v[0], v[1], v[2]);

    cl_mem_flags flags;
    CHECK(clGetMemObjectInfo(out, CL_MEM_SIZE, sizeof size, &size, NULL));
    CHECK(clGetMemObjectInfo(out, CL_MEM_OFFSET, sizeof offset, &offset, NULL));
    CHECK(clGetMemObjectInfo(out, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL));
    CHECK(clGetMemObjectInfo(in, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    float *mapped = clEnqueueMapBuffer(e.queue, in, CL_TRUE, CL_MAP_READ, 4, 4, 0, NULL, NULL, NULL);
    cl_uint maps;
    CHECK(clGetMemObjectInfo(in, CL_MEM_MAP_COUNT, sizeof maps, &maps, NULL));
    printf("size %zu, offset %zu, parent %d, flags %lu, mapped %g, maps %u\n", size, offset,
           parent ? 1 + (parent == whole) : 0, (unsigned long)flags, *mapped, maps);
    CHECK(clEnqueueUnmapMemObject(e.queue, in, mapped, 0, NULL, NULL));
    CHECK(clReleaseMemObject(in) | clReleaseMemObject(whole) | (out == whole ? 0 : clReleaseMemObject(out)));
    return case_close(&e, 0);
}
