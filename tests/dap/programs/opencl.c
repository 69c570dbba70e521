// Runs reverse.cl and a kernel in a string. Its argument names a fault to make; with a second, it waits for input.
#include "case.h"
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *IN_STRING =
    "typedef struct { int tag; float2 at; } mote;\n"
    "kernel void mark(global mote *dots) {\n"
    "    int i = get_global_id(0);\n"
    "    dots[i].tag = i;\n" // literal
    "    dots[i].at = (float2)(i, 0.5f);\n"
    "}\n";

int main(int argc, char **argv)
{
    const char *fault = argc > 1 ? argv[1] : "";
    static char source[4096];
    fread(source, 1, sizeof source - 1, fopen("reverse.cl", "r"));
    float numbers[32], factor = 2;
    for (int i = 0; i < 32; i++)
        numbers[i] = i;
    size_t global = 32, local = 8;

    case_env e = case_open();
    case_build(&e, source, "reverse");
    cl_mem in = case_buffer(&e, CL_MEM_READ_ONLY, sizeof numbers, numbers);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof numbers, numbers);
    cl_mem dots = case_buffer(&e, CL_MEM_READ_WRITE, 32 * 16, NULL);
    if (argc > 2) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        fprintf(stderr, "process %d is waiting\n", getpid());
        getchar();
    }
    if (!strcmp(fault, "error")) {
        cl_int status = clSetKernelArg(e.kernel, 9, sizeof in, &in); // error
        printf("status %d\n", status); // after error
    }
    CHECK(clSetKernelArg(e.kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof out, &out));
    CHECK(clSetKernelArg(e.kernel, 2, sizeof factor, &factor)); // before
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
    printf("out[0] = %g, out[13] = %g\n", numbers[0], numbers[13]);

    CHECK(clReleaseKernel(e.kernel));
    CHECK(clReleaseProgram(e.program));
    case_build(&e, IN_STRING, "mark");
    CHECK(clSetKernelArg(e.kernel, 0, sizeof dots, &dots));
    global += strcmp(fault, "overrun") ? 0 : 8;
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clFinish(e.queue));

    CHECK(clReleaseMemObject(in)); // done
    CHECK(clReleaseMemObject(out));
    if (strcmp(fault, "leak"))
        CHECK(clReleaseMemObject(dots));
    return case_close(&e, 0);
}
