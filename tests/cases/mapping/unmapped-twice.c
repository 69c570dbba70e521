// One map is unmapped twice.
// expect: mapping
// message: no open map
#include "scene.h"

int main(void)
{
    scene_open();
    int *view = MAP(buffer, CL_MAP_READ, 0, BYTES);
    int *again = CORRECT ? MAP(buffer, CL_MAP_READ, 0, BYTES) : view;
    UNMAP(buffer, view);
    CHECK(clFinish(e.queue));
    err = clEnqueueUnmapMemObject(e.queue, buffer, again, NO_EVENTS); /* <-- here */
    return scene_close(err != CL_SUCCESS);
}
