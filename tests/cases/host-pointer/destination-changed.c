// The host clears the destination of a read that has not run yet.
// expect: host-pointer
// message: destination of a non-blocking transfer
#include "scene.h"

int main(void)
{
    scene_open();
    cl_event gate = new_gate();
    if (CORRECT)
        memset(result, 0xff, BYTES);
    READ(e.queue, CL_FALSE, result, AFTER(gate)); /* <-- here */
    if (!CORRECT)
        memset(result, 0xff, BYTES);
    open_gate(gate);
    CHECK(clFinish(e.queue));
    return scene_close(result[5] != 5);
}
