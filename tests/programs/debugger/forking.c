// Does its work in a child. With "late" it first uses OpenCL itself, and the child is a new program.
#include "case.h"
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int is_late = argc > 1 && !strcmp(argv[1], "late");
    const char *source = "kernel void twice(global int *x) { x[get_global_id(0)] = 2 * get_global_id(0); }";
    if (is_late) {
        case_env own = case_open();
        case_build(&own, source, "twice");
        case_close(&own, 0);
    }
    if (argc > 1 && fork() != 0)
        _exit(wait(NULL) < 0);
    if (is_late)
        execl(argv[0], argv[0], (char *)NULL);
    int numbers[4] = {0};
    size_t count = 4;
    case_env e = case_open();
    case_build(&e, source, "twice");
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, sizeof numbers, numbers);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &count, &count, 0, NULL, NULL));
    cl_int code = clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 16, 16, numbers, 0, NULL, NULL); // fails
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, code != CL_INVALID_VALUE);
}
