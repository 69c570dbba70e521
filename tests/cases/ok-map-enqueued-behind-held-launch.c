// Correct: a map of a buffer is enqueued while a user event still holds back a launch on that buffer.
// PoCL tells maps apart only by their pointers, so no other map and unmap may come between.
// expect: none
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    int wrong = 0;
    for (int round = 1; round <= 20; round++) {
        cl_event gate = new_gate();
        LAUNCH(e.queue, AFTER(gate));
        int *view = clEnqueueMapBuffer(e.queue, buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, NO_EVENTS, &err);
        CHECK(err);
        open_gate(gate);
        CHECK(clFinish(e.queue));
        wrong += view[3] != 3 + round;
        UNMAP(buffer, view);
    }
    return scene_close(wrong);
}
