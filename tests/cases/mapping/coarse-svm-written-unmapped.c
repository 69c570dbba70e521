// The host writes coarse-grained SVM without a map: when it is new, and after a command.
// expect: mapping
// needs: svm
// message: the host wrote to svm#1, which is coarse-grained and was not mapped
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "scene.h"

static void set_first(int *shared, int value)
{
    if (CORRECT)
        CHECK(clEnqueueSVMMap(e.queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, NO_EVENTS));
    CHECK(clFinish(e.queue));
    shared[0] = value;
    if (CORRECT)
        CHECK(clEnqueueSVMUnmap(e.queue, shared, NO_EVENTS));
}

int main(void)
{
    scene_open();
    int *shared = clSVMAlloc(e.context, 0, BYTES, 0);
    set_first(shared, 0x12345678);
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_TRUE, result, shared, sizeof(int), NO_EVENTS)); /* <-- here */
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_FALSE, shared, data, BYTES, NO_EVENTS));
    CHECK(clFinish(e.queue));
    set_first(shared, 7);
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_TRUE, result, shared, BYTES, NO_EVENTS)); /* <-- here */
    clSVMFree(e.context, shared);
    return scene_close(0);
}
