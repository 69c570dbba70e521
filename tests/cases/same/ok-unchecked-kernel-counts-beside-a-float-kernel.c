// Correct: two queues add to one counter through atomic operations, and only one of their kernels is checked.
// No update may be lost, whichever launch begins first. One has the counter as SVM, and the other as a buffer over that.
// expect: none
// options: --kernel count_floats
// driver: pocl pocl7 intel (rusticl's queues do not share atomic operations)
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <pthread.h>

static const char *source =
    "kernel void count_floats(global int *n) { atomic_add(n, (int)(get_global_id(0) % 4 * 0.5f)); }\n"
    "kernel void count(global int *n) { atomic_inc(n); }\n";

enum { LAUNCHES = 40, ITEMS = 1 << 15 };

typedef struct {
    cl_command_queue queue;
    cl_kernel kernel;
    int launches;
} counting;

static void *count(void *given)
{
    counting *own = given;
    for (int i = 0; i < own->launches; i++) {
        CHECK(clEnqueueNDRangeKernel(own->queue, own->kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){64}, 0, NULL, NULL));
        CHECK(clFinish(own->queue));
    }
    return NULL;
}

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "count_floats");
    counting checked = {e.queue, e.kernel, 1};
    counting plain = {clCreateCommandQueue(e.context, e.device, 0, NULL), clCreateKernel(e.program, "count", NULL), 1};
    cl_int total = 0;
    void *shared = clSVMAlloc(e.context, CL_MEM_READ_WRITE, sizeof total, 0);
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_TRUE, shared, &total, sizeof total, 0, NULL, NULL));
    cl_mem counter = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, sizeof total, shared, NULL);
    CHECK(clSetKernelArgSVMPointer(checked.kernel, 0, shared));
    CHECK(clSetKernelArg(plain.kernel, 0, sizeof counter, &counter));
    // The first launches compile.
    count(&checked);
    count(&plain);

    checked.launches = LAUNCHES, plain.launches = 10 * LAUNCHES;
    pthread_t thread;
    pthread_create(&thread, NULL, count, &plain);
    count(&checked);
    pthread_join(thread, NULL);

    CHECK(clEnqueueReadBuffer(e.queue, counter, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL));
    printf("%d\n", total);
    CHECK(clReleaseMemObject(counter));
    clSVMFree(e.context, shared);
    CHECK(clReleaseKernel(plain.kernel));
    CHECK(clReleaseCommandQueue(plain.queue));
    return case_close(&e, total != (1 + LAUNCHES) * ITEMS / 2 + (1 + 10 * LAUNCHES) * ITEMS);
}
