// A buffer is released with no unmap.
// expect: mapping
// message: released while it is still mapped
#include "scene.h"

int main(void)
{
    scene_open();
    cl_mem staging = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, data);
    int *view = MAP(staging, CL_MAP_READ, 0, BYTES);
    CHECK(clRetainMemObject(staging));
    CHECK(clReleaseMemObject(staging));
    if (CORRECT)
        UNMAP(staging, view);
    CHECK(clReleaseMemObject(staging)); /* <-- here */
    return scene_close(0);
}
