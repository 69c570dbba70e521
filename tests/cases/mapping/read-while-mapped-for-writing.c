// A read covers bytes that are mapped for writing.
// expect: mapping
// message: clEnqueueReadBuffer reads buffer#1 while it is mapped for writing
#include "scene.h"

int main(void)
{
    scene_open();
    int *view = MAP(buffer, CL_MAP_WRITE, 512, 512);
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 0, CORRECT ? 512 : 516, result, NO_EVENTS)); /* <-- here */
    UNMAP(buffer, view);
    return scene_close(0);
}
