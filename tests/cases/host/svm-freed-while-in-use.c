// One allocation is freed straight after its unmap was enqueued, and another by a queue that has not waited for it.
// expect: use-after-release
// needs: svm
// message: svm#1 is freed while clEnqueueSVMUnmap in queue#1 may still use it
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "scene.h"

int main(void)
{
    scene_open();
    void *shared = clSVMAlloc(e.context, 0, BYTES, 0);
    CHECK(clEnqueueSVMMap(e.queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, NO_EVENTS));
    CHECK(clEnqueueSVMUnmap(e.queue, shared, NO_EVENTS));
    if (CORRECT)
        CHECK(clFinish(e.queue));
    clSVMFree(e.context, shared); /* <-- here */

    cl_command_queue other = new_queue(0);
    shared = clSVMAlloc(e.context, 0, BYTES, 0);
    CHECK(clEnqueueSVMMap(e.queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, NO_EVENTS));
    CHECK(clEnqueueSVMUnmap(e.queue, shared, NO_EVENTS));
    if (CORRECT)
        CHECK(clFinish(e.queue));
    CHECK(clEnqueueSVMFree(other, 1, &shared, NULL, NULL, NO_EVENTS)); /* <-- here */
    close_queue(other);
    return scene_close(0);
}
