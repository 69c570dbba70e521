// A user event holds a write back until the unmap is enqueued, but the queue still runs the write first.
// expect: mapping
// message: it is unmapped only here
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(0);
    cl_event gate = new_gate();
    int *view = MAP(buffer, CL_MAP_WRITE, 0, BYTES);
    WRITE(CORRECT ? other : e.queue, CL_FALSE, data, AFTER(gate)); /* <-- here */
    UNMAP(buffer, view);
    if (CORRECT)
        CHECK(clFinish(e.queue));
    open_gate(gate);
    close_queue(other);
    return scene_close(0);
}
