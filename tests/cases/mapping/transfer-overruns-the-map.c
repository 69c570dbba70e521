// A read into mapped memory is larger than the map.
// expect: mapping
#include "scene.h"

int main(void)
{
    scene_open();
    cl_mem staging = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    int *view = MAP(staging, CL_MAP_WRITE, 0, CORRECT ? BYTES : BYTES / 2);
    READ(e.queue, CL_TRUE, view, NO_EVENTS); /* <-- here */
    UNMAP(staging, view);
    CHECK(clReleaseMemObject(staging));
    return scene_close(0);
}
