// A launch writes one buffer and reads another, and the two lie over parts of one array that overlap.
// expect: host-pointer
// message: which has the same CL_MEM_USE_HOST_PTR memory
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_mem in = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES / 2, data, &err);
    cl_mem out = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES / 2, &data[CORRECT ? N / 2 : N / 4], &err);
    SET(0, out);
    SET(1, in);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseMemObject(out));
    return scene_close(0);
}
