// Correct: a forked child calls exit() while a user event holds a launch of its parent's.
// expect: none
// driver: intel (its exit handler cancels the held commands)
#include "case.h"
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    case_env e = case_open();
    case_build(&e, "kernel void set(global int *out) { *out = 7; }", "set");
    cl_int result = 0;
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof result, &result);
    cl_event gate = clCreateUserEvent(e.context, NULL);
    size_t one = 1;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &one, NULL, 1, &gate, NULL));
    if (fork() == 0)
        exit(0);
    int status;
    wait(&status);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, status != 0 || result != 7);
}
