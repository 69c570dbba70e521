// The array behind a CL_MEM_USE_HOST_PTR buffer is freed, as if it had been copied.
// expect: host-pointer
// message: uses buffer#2, whose CL_MEM_USE_HOST_PTR memory was freed
#include "scene.h"

int main(void)
{
    scene_open();
    void *array = calloc(1, BYTES);
    cl_mem over = clCreateBuffer(e.context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, BYTES, array, &err);
    CHECK(err);
    if (!CORRECT)
        free(array);
    CHECK(clEnqueueCopyBuffer(e.queue, over, buffer, 0, 0, BYTES, NO_EVENTS)); /* <-- here */
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(over));
    if (CORRECT)
        free(array);
    return scene_close(0);
}
