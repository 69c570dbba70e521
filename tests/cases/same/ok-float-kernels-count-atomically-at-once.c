// Correct: launches with nothing to order them add to one counter, through atomic operations. Some compute with
// floats, and no update may be lost.
// expect: none
// needs: out-of-order
#include "case.h"

static const char *source =
    "__kernel void count_floats(__global int *n) { atomic_add(n, (int)(get_global_id(0) % 4 * 0.5f)); }\n"
    "__kernel void count(__global int *n) { atomic_inc(n); }\n";

int main(void)
{
    enum { LAUNCHES = 12, ITEMS = 1 << 16 };
    case_env e = case_open();
    case_build(&e, source, "count_floats");
    cl_int err, total = 0;
    cl_kernel plain = clCreateKernel(e.program, "count", &err);
    CHECK(err);
    cl_command_queue queue = clCreateCommandQueue(e.context, e.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &err);
    CHECK(err);
    cl_event gate = clCreateUserEvent(e.context, &err);
    CHECK(err);
    cl_mem counter = case_buffer(&e, CL_MEM_READ_WRITE, sizeof total, &total);
    size_t global = ITEMS, local = 64;
    for (int i = 0; i < LAUNCHES; i++) {
        cl_kernel kernel = i % 3 ? e.kernel : plain;
        CHECK(clSetKernelArg(kernel, 0, sizeof counter, &counter));
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 1, &gate, NULL));
    }
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    CHECK(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL));
    printf("%d\n", total);
    CHECK(clReleaseMemObject(counter));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseKernel(plain));
    CHECK(clReleaseCommandQueue(queue));
    return case_close(&e, total != LAUNCHES / 3 * 2 * ITEMS);
}
