// Correct: an extension's function, which clgdb does not know, gives events. Some get the addresses
// of events that the program has released.
// needs: cl_khr_command_buffer
// expect: none
#define CL_TARGET_OPENCL_VERSION 120
#include "case.h"

typedef void *(*create_function)(cl_uint, const cl_command_queue *, const void *, cl_int *);
typedef cl_int (*simple_function)(void *);
typedef cl_int (*record_function)(void *, cl_command_queue, cl_uint, const void *, void *, void *);
typedef cl_int (*enqueue_function)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);

static void *find(const char *name)
{
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    CHECK(function ? CL_SUCCESS : CL_INVALID_OPERATION);
    return function;
}

int main(void)
{
    case_env e = case_open();
    for (int round = 0; round < 100; round++) {
        cl_int err;
        cl_event known, foreign;
        CHECK(clEnqueueMarkerWithWaitList(e.queue, 0, NULL, &known));
        CHECK(clFinish(e.queue));
        CHECK(clReleaseEvent(known));

        void *commands = ((create_function)find("clCreateCommandBufferKHR"))(1, &e.queue, NULL, &err);
        CHECK(err);
        CHECK(((record_function)find("clCommandBarrierWithWaitListKHR"))(commands, NULL, 0, NULL, NULL, NULL));
        CHECK(((simple_function)find("clFinalizeCommandBufferKHR"))(commands));
        CHECK(((enqueue_function)find("clEnqueueCommandBufferKHR"))(0, NULL, commands, 0, NULL, &foreign));
        CHECK(clEnqueueBarrierWithWaitList(e.queue, 1, &foreign, NULL));
        CHECK(clWaitForEvents(1, &foreign));
        CHECK(clReleaseEvent(foreign));
        CHECK(clFinish(e.queue));
        CHECK(((simple_function)find("clReleaseCommandBufferKHR"))(commands));
    }
    return case_close(&e, 0);
}
