// The only thread would set the user event after the wait that needs it.
// expect: deadlock
// message: which waits for the earlier clEnqueueWriteBuffer in queue#1
#include "scene.h"

int main(void)
{
    scene_open();
    cl_event gate = new_gate();
    WRITE(e.queue, CL_FALSE, data, AFTER(gate));
    if (CORRECT)
        open_gate(gate);
    READ(e.queue, CL_TRUE, result, NO_EVENTS); /* <-- here */
    return scene_close(0);
}
