// Both pointers of the kernel could write. Only one does.
// expect: mapping
// message: kernel add writes buffer#1 while it is mapped for reading
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_mem other = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, data);
    SET(CORRECT ? 0 : 1, other);
    int *view = MAP(buffer, CL_MAP_READ, 0, BYTES);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    UNMAP(buffer, view);
    CHECK(clReleaseMemObject(other));
    return scene_close(0);
}
