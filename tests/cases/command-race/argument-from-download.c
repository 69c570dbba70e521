// A number is read back without a wait, and goes to the next launch.
// expect: command-race
// message: clSetKernelArg copies the host's memory
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    int step = 0;
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CORRECT, 8, sizeof step, &step, NO_EVENTS));
    SET(2, step); /* <-- here */
    LAUNCH(e.queue, NO_EVENTS);
    CHECK(clFinish(e.queue));
    return scene_close(0);
}
