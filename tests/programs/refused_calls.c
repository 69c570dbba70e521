// Makes correct frequent calls that refusing_driver.c fails, and goes on as if it had not made them.
#include "case.h"

int main(void)
{
    case_env e = case_open();
    case_build(&e, "kernel void put(global int *out, int value) { *out = value; }", "put");
    cl_int value = 1, err;
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof value, &value);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out) | clSetKernelArg(e.kernel, 1, sizeof value, &value));
    CHECK(clRetainMemObject(out));

    setenv("REFUSE", "", 1);
    printf("%d\n", clSetKernelArg(e.kernel, 1, sizeof value, &(cl_int){2}));
    printf("%d\n", clCreateBuffer(e.context, 0, 4, NULL, &err) ? 0 : err);
    printf("%d\n", clRetainMemObject(out));
    printf("%d\n", clReleaseMemObject(out));
    unsetenv("REFUSE");

    CHECK(clEnqueueTask(e.queue, e.kernel, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, value != 1);
}
