// A library makes a queue of its own for a download, while the program's queue has yet to fill the buffer.
// expect: command-race
// message: clEnqueueReadBuffer in queue#2 reads bytes 0 to 4095 of buffer#1, which clEnqueueFillBuffer in queue#1 writes
#include "scene.h"

int main(void)
{
    scene_open();
    CHECK(clEnqueueFillBuffer(e.queue, buffer, data, sizeof(int), 0, BYTES, NO_EVENTS));
    if (CORRECT)
        CHECK(clFinish(e.queue));
    cl_command_queue other = new_queue(0);
    READ(other, CL_TRUE, result, NO_EVENTS); /* <-- here */
    close_queue(other);
    return scene_close(0);
}
