// The pointer has been advanced by the time of the unmap.
// expect: mapping
// message: 4 bytes past the one that its map gave
#include "scene.h"

int main(void)
{
    scene_open();
    int *view = MAP(buffer, CL_MAP_WRITE, 0, BYTES), *next = view;
    *next++ = 5;
    if (clEnqueueUnmapMemObject(e.queue, buffer, CORRECT ? view : next, NO_EVENTS) != CL_SUCCESS) /* <-- here */
        UNMAP(buffer, view);
    return scene_close(0);
}
