// The host copies one download into a buffer and reads another, before it has waited for them.
// expect: command-race
// message: the host reads byte 32768 of the destination of a non-blocking clEnqueueReadBuffer
// message: clCreateBuffer copies the host's memory
#include "scene.h"

int main(void)
{
    scene_open();
    enum { SIZE = 1 << 16 };
    char *large = calloc(1, SIZE);
    READ(e.queue, CORRECT, result, NO_EVENTS);
    cl_mem copy = clCreateBuffer(e.context, CL_MEM_COPY_HOST_PTR, BYTES, result, &err); /* <-- here */
    cl_mem source = case_buffer(&e, CL_MEM_READ_WRITE, SIZE, large);
    CHECK(clEnqueueReadBuffer(e.queue, source, CORRECT, 0, SIZE, large, NO_EVENTS));
    printf("%d\n", large[SIZE / 2]); /* <-- here */
    CHECK(clFinish(e.queue));
    free(large);
    CHECK(clReleaseMemObject(source));
    CHECK(clReleaseMemObject(copy));
    return scene_close(0);
}
