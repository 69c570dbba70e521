// Usage: specialised FILE.spv KERNEL [VALUE]. Runs one work-item, with specialisation constant 7 set to VALUE.
// The program is then made again from its binary, and runs once more.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"

static void run(case_env *e, const char *name)
{
    cl_int err, result = 0;
    size_t one = 1;
    CHECK(clBuildProgram(e->program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(e->program, name, &err);
    CHECK(err);
    cl_mem out = case_buffer(e, CL_MEM_READ_WRITE, sizeof result, &result);
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e->queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e->queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    printf("%d\n", result);
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseKernel(kernel));
}

int main(int argc, char **argv)
{
    static unsigned char bytes[1 << 20];
    unsigned char *start = bytes;
    cl_int err;
    cl_long value = argc > 3 ? atol(argv[3]) : 0;
    size_t size = fread(bytes, 1, sizeof bytes, fopen(argv[1], "rb"));
    case_env e = case_open();
    e.program = clCreateProgramWithIL(e.context, bytes, size, &err);
    CHECK(err);
    if (argc > 3)
        CHECK(clSetProgramSpecializationConstant(e.program, 7, sizeof value, &value));
    run(&e, argv[2]);
    CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
    CHECK(clReleaseProgram(e.program));
    e.program = clCreateProgramWithBinary(e.context, 1, &e.device, &size, (const unsigned char **)&start, NULL, &err);
    CHECK(err);
    run(&e, argv[2]);
    return case_close(&e, 0);
}
