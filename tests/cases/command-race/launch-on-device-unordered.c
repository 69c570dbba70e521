// A download does not wait for a launch that is checked on the device. Its twin notes the bytes.
// expect: command-race
// options: --on device --engine-budget 0
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_command_queue other = new_queue(0);
    cl_event launched;
    LAUNCH(e.queue, 0, NULL, &launched);
    CHECK(clFlush(e.queue));
    READ(other, CL_TRUE, result, CORRECT, CORRECT ? &launched : NULL, NULL); /* <-- here */
    CHECK(clFinish(e.queue));
    close_queue(other);
    CHECK(clReleaseEvent(launched));
    return scene_close(0);
}
