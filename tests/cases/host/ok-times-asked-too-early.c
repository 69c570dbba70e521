// Correct: asking for times that are not there yet is only probing.
// expect: none
#include "case.h"

int main(void)
{
    case_env e = case_open();
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_event gate = clCreateUserEvent(e.context, NULL), marker;
    cl_ulong end;
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker));
    clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseEvent(marker));
    CHECK(clReleaseCommandQueue(queue));
    return case_close(&e, 0);
}
