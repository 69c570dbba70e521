// The host copies a download into a buffer before it has waited for it.
// expect: command-race
// message: clCreateBuffer copies the host's memory
#include "scene.h"

int main(void)
{
    scene_open();
    READ(e.queue, CORRECT, result, NO_EVENTS);
    cl_mem copy = clCreateBuffer(e.context, CL_MEM_COPY_HOST_PTR, BYTES, result, &err); /* <-- here */
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(copy));
    return scene_close(0);
}
