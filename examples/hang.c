// Waits for a write that waits for a user event. It has a bug on purpose: the event is set too late.
#include "setup.h"

int main(void)
{
    int number = 1;
    setup cl = open_setup("examples/blur.cl"); // any kernels will do
    cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, sizeof number, NULL, NULL);
    cl_event ready = clCreateUserEvent(cl.context, NULL);
    clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, sizeof number, &number, 1, &ready, NULL);
    clFinish(cl.queue);
    clSetUserEventStatus(ready, CL_COMPLETE);

    clReleaseEvent(ready);
    clReleaseMemObject(buffer);
    close_setup(cl);
    return 0;
}
