// The engine notes no bytes while there is one queue, so this race cannot be judged. That is said.
// expect: unsupported
// message: clEnqueueReadBuffer was not checked for command-race: nothing orders it after kernel add
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_event launched;
    LAUNCH(e.queue, 0, NULL, &launched);
    CHECK(clFlush(e.queue));
    cl_command_queue other = new_queue(0);
    READ(other, CL_TRUE, result, CORRECT, CORRECT ? &launched : NULL, NULL); /* <-- here */
    CHECK(clFinish(e.queue));
    close_queue(other);
    CHECK(clReleaseEvent(launched));
    return scene_close(0);
}
