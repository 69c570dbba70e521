// A kernel gets a sub-buffer while that part of the parent is mapped.
// expect: mapping
// message: while buffer#1, which shares that memory, is mapped
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_mem low = part_of_buffer(0, BYTES / 2), high = part_of_buffer(BYTES / 2, BYTES / 2);
    cl_mem mapped = CORRECT ? low : buffer;
    SET(0, high);
    SET(1, high);
    int *view = MAP(mapped, CL_MAP_WRITE, 0, CORRECT ? BYTES / 2 : BYTES);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    UNMAP(mapped, view);
    CHECK(clReleaseMemObject(low));
    CHECK(clReleaseMemObject(high));
    return scene_close(0);
}
