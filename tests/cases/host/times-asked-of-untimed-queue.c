// The queue was created without CL_QUEUE_PROFILING_ENABLE.
// expect: api-error
// driver: pocl pocl7 intel (rusticl gives times for any queue)
// message: created without CL_QUEUE_PROFILING_ENABLE
// message: queue#2 was created here
#include "case.h"

int main(void)
{
    case_env e = case_open();
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, 0, NULL);
    cl_event gate = clCreateUserEvent(e.context, NULL), marker;
    cl_ulong end;
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker));
    clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL); /* <-- here */
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseEvent(marker));
    CHECK(clReleaseCommandQueue(queue));
    return case_close(&e, 0);
}
