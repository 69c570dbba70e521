// Builds a kernel file, and runs its kernel "fill" on 8 ints. Arguments: FILE OPTIONS [TEXT BEFORE IT].
#include "case.h"

int main(int argc, char **argv)
{
    static char text[4096];
    FILE *file = fopen(argv[1], "r");
    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 2;
    fclose(file);

    case_env e = case_open();
    const char *strings[] = {argc > 3 ? argv[3] : "\n", text};
    e.program = clCreateProgramWithSource(e.context, 2, strings, NULL, NULL);
    CHECK(clBuildProgram(e.program, 1, &e.device, argv[2], NULL, NULL));
    e.kernel = clCreateKernel(e.program, "fill", NULL); // <-- here
    if (!e.kernel)
        return 2;
    size_t count = 8;
    cl_mem out = case_buffer(&e, 0, count * sizeof(int), NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    CHECK(clFinish(e.queue));
    clReleaseMemObject(out);
    return case_close(&e, 0);
}
