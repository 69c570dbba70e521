// A fill covers bytes that are mapped for reading.
// expect: mapping
#include "scene.h"

int main(void)
{
    scene_open();
    int *view = MAP(buffer, CL_MAP_READ, 0, BYTES);
    if (CORRECT)
        READ(e.queue, CL_TRUE, result, NO_EVENTS);
    else
        CHECK(clEnqueueFillBuffer(e.queue, buffer, &(int){7}, sizeof(int), 0, 64, NO_EVENTS)); /* <-- here */
    CHECK(clFinish(e.queue));
    UNMAP(buffer, view);
    return scene_close(0);
}
