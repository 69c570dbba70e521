// A held launch reads a buffer that is written only by the command behind it.
// expect: uninitialized
#include "case.h"

static const char *source =
    "kernel void bump(global int *v)\n"
    "{\n"
    "    *v += 1; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "bump");
    cl_int zero = 0, err;
    cl_mem v = case_buffer(&e, CL_MEM_READ_WRITE, sizeof zero, NULL);
    cl_event gate = clCreateUserEvent(e.context, &err);
    size_t one = 1;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof v, &v));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &one, &one, 1, &gate, NULL));
    CHECK(clEnqueueWriteBuffer(e.queue, v, CL_FALSE, 0, sizeof zero, &zero, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseMemObject(v));
    return case_close(&e, 0);
}
