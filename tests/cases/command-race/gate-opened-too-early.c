// A user event is to keep a download behind a later upload, but is set before the upload has ended.
// expect: command-race
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(0);
    cl_event gate = new_gate();
    READ(other, CL_FALSE, result, AFTER(gate));
    WRITE(e.queue, CORRECT, data, NO_EVENTS); /* <-- here */
    open_gate(gate);
    CHECK(clFinish(e.queue));
    close_queue(other);
    return scene_close(0);
}
