// Correct: a kernel refines its floats in place, with math functions and sums that a driver may fuse. It is launched
// at once, behind a user event, from a callback, and after its objects are released. Every bit must be the driver's.
// expect: none
#include "case.h"
#include <stdatomic.h>
#include <unistd.h>

enum { ITEMS = 16, LARGE = 4 << 20, FAR = 300000 };

static const char *source =
    "__kernel void refine(__global float *v, float gain, int far)\n"
    "{\n"
    "    size_t i = get_global_id(0) + get_global_id(0) % 2 * far;\n"
    "    float x = v[i] * gain + 0.37f * get_global_id(0) + 0.1f, sum = 0;\n"
    "    for (int term = 1; term < 9; term++)\n"
    "        sum = sum * 0.7f + x * x - x / term;\n"
    "    v[i] = sin(sum) + exp(cos(x)) * 0.3f + native_log(fabs(x) + 1) + atan2(x, gain);\n"
    "}\n";

static case_env e;
static atomic_int is_enqueued;

static void launch(cl_mem buffer, float gain, cl_int far, cl_event after)
{
    size_t offset = 2, global = ITEMS - offset;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof gain, &gain));
    CHECK(clSetKernelArg(e.kernel, 2, sizeof far, &far));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, &offset, &global, NULL, after != NULL, after ? &after : NULL, NULL));
}

static void show(const char *label, cl_mem buffer, size_t first)
{
    cl_uint bits[ITEMS];
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, first * sizeof *bits, sizeof bits, bits, 0, NULL, NULL));
    printf("%s:", label);
    for (int i = 0; i < ITEMS; i++)
        printf(" %08x", bits[i]);
    printf("\n");
}

static void CL_CALLBACK launch_in_callback(cl_event event, cl_int status, void *buffer)
{
    launch(buffer, 0.9f, 0, NULL);
    is_enqueued = 1;
}

static cl_event new_gate(void)
{
    cl_int err;
    cl_event gate = clCreateUserEvent(e.context, &err);
    CHECK(err);
    return gate;
}

static void open_gate(cl_event gate)
{
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clReleaseEvent(gate));
}

int main(void)
{
    cl_int err;
    float *zeros = calloc(1, LARGE);
    e = case_open();
    case_build(&e, source, "refine");
    cl_mem small = case_buffer(&e, CL_MEM_READ_WRITE, ITEMS * sizeof *zeros, zeros);
    launch(small, 1.5f, 0, NULL);
    show("at once", small, 0);

    cl_event gate = new_gate();
    launch(small, 0.3f, 0, gate);
    launch(small, -1.1f, 0, NULL);
    open_gate(gate);
    show("held", small, 0);

    gate = new_gate();
    CHECK(clSetEventCallback(gate, CL_COMPLETE, launch_in_callback, small));
    open_gate(gate);
    while (!is_enqueued)
        usleep(1000);
    show("from a callback", small, 0);

    // The host cannot map this one, so the engine gets it piece by piece.
    cl_mem large = case_buffer(&e, CL_MEM_HOST_READ_ONLY, LARGE, zeros);
    launch(large, 1, FAR, NULL);
    launch(large, 2, FAR, NULL);
    show("near", large, 0);
    show("far", large, FAR);

    cl_buffer_region part = {0, ITEMS * sizeof *zeros};
    cl_mem view = clCreateSubBuffer(small, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &err);
    CHECK(err);
    CHECK(clReleaseProgram(e.program));
    gate = new_gate();
    launch(view, 0.6f, 0, gate);
    CHECK(clReleaseMemObject(view));
    CHECK(clReleaseKernel(e.kernel));
    e.program = NULL, e.kernel = NULL;
    open_gate(gate);
    show("released", small, 0);

    CHECK(clReleaseMemObject(small));
    CHECK(clReleaseMemObject(large));
    free(zeros);
    return case_close(&e, 0);
}
