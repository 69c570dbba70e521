// Launches kernels that have the form of those in core/runtime/tests/kernels, and prints a hash of what each wrote.
//   kernel_cases FILE OPTIONS KERNEL...
#include "case.h"

enum { N = 64, GROUP = 16, BUFFERS = 4 };

int main(int argc, char **argv)
{
    static char text[1 << 16];
    const char *source = text;
    fread(text, 1, sizeof text - 1, fopen(argv[1], "r"));
    case_env e = case_open();
    e.program = clCreateProgramWithSource(e.context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(e.program, 0, NULL, argv[2], NULL, NULL));
    const cl_mem_flags flags[BUFFERS] = {CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY};

    for (int name = 3; name < argc; name++) {
        if (e.kernel)
            CHECK(clReleaseKernel(e.kernel));
        e.kernel = clCreateKernel(e.program, argv[name], NULL);
        cl_mem buffers[BUFFERS];
        int values[N], n = N;
        for (int b = 0; b < BUFFERS; b++) {
            for (int i = 0; i < N; i++)
                values[i] = b == 0 ? i : 0;
            buffers[b] = case_buffer(&e, flags[b], sizeof values, values);
            CHECK(clSetKernelArg(e.kernel, b, sizeof(cl_mem), &buffers[b]));
        }
        CHECK(clSetKernelArg(e.kernel, BUFFERS, GROUP * sizeof(int), NULL));
        CHECK(clSetKernelArg(e.kernel, BUFFERS + 1, sizeof n, &n));
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &(size_t){N}, &(size_t){GROUP}, 0, NULL, NULL));
        unsigned hash = 0;
        for (int b = 0; b < BUFFERS; b++) {
            CHECK(clEnqueueReadBuffer(e.queue, buffers[b], CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
            CHECK(clReleaseMemObject(buffers[b]));
            for (int i = 0; i < N; i++)
                hash = hash * 31 + values[i];
        }
        printf("%s %08x\n", argv[name], hash);
    }
    return case_close(&e, 0);
}
