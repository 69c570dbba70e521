// Correct: a kernel writes to a sub-buffer of a buffer that the host may neither read nor write.
// expect: none
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_mem hidden = case_buffer(&e, CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS, BYTES, data);
    cl_buffer_region region = {BYTES / 2, BYTES / 2};
    cl_mem half = clCreateSubBuffer(hidden, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
    CHECK(err);
    SET(0, half);
    LAUNCH(e.queue, NO_EVENTS);
    CHECK(clEnqueueCopyBuffer(e.queue, hidden, buffer, 0, 0, BYTES, NO_EVENTS));
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    CHECK(clReleaseMemObject(half));
    CHECK(clReleaseMemObject(hidden));
    return scene_close(result[N / 2 + 3] != 4);
}
