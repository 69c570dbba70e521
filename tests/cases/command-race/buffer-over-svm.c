// Commands of two queues reach the same bytes through SVM and through a buffer over its second half.
// expect: command-race
// needs: svm
// message: clEnqueueReadBuffer in queue#2 reads bytes 4096 to 4099 of svm#1, which clEnqueueSVMMemFill in queue#1 writes
// message: kernel add in queue#2 writes bytes 4096 to 4099 of svm#1, which clEnqueueReadBuffer in queue#1 writes
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_command_queue other = new_queue(0);
    int *shared = clSVMAlloc(e.context, 0, 2 * BYTES, 0), zero = 0;
    cl_mem half = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES, shared + N, &err);
    CHECK(err);
    size_t size = CORRECT ? BYTES : BYTES + sizeof(int);

    CHECK(clEnqueueSVMMemFill(e.queue, shared, &zero, sizeof zero, size, NO_EVENTS));
    CHECK(clEnqueueReadBuffer(other, half, CL_TRUE, 0, BYTES, result, NO_EVENTS)); /* <-- here */
    CHECK(clFinish(e.queue));

    SET(0, half);
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_FALSE, 0, size - 64, shared + 16, NO_EVENTS));
    LAUNCH(other, NO_EVENTS); /* <-- here */

    close_queue(other);
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(half));
    clSVMFree(e.context, shared);
    return scene_close(0);
}
