// A source that is too large to be read whole is refilled, which a sample of it shows.
// expect: host-pointer
#include "scene.h"

int main(void)
{
    scene_open();
    enum { SIZE = 48 << 20 };
    cl_mem large = case_buffer(&e, CL_MEM_READ_WRITE, SIZE, NULL);
    char *source = calloc(1, SIZE);
    CHECK(clEnqueueWriteBuffer(e.queue, large, CORRECT, 0, SIZE, source, NO_EVENTS)); /* <-- here */
    memset(source + SIZE / 2, 1, SIZE / 4);
    CHECK(clReleaseMemObject(large));
    return scene_close(0);
}
