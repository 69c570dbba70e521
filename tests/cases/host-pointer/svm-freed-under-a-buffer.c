// A buffer is used after the SVM behind it has been freed.
// expect: host-pointer
// needs: svm
// message: whose CL_MEM_USE_HOST_PTR memory is SVM that has been freed
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "scene.h"

int main(void)
{
    scene_open();
    void *storage = clSVMAlloc(e.context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_mem over = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES, storage, &err);
    CHECK(err);
    if (!CORRECT)
        clSVMFree(e.context, storage);
    clEnqueueReadBuffer(e.queue, over, CL_TRUE, 0, sizeof(int), result, NO_EVENTS); /* <-- here */
    CHECK(clReleaseMemObject(over));
    if (CORRECT)
        clSVMFree(e.context, storage);
    return scene_close(0);
}
