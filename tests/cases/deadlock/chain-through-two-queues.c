// The wait reaches the user event through an event of another queue.
// expect: deadlock
// needs: out-of-order
// message: which waits for the earlier clEnqueueBarrierWithWaitList in queue#2
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = new_gate(), filled, read;
    CHECK(clEnqueueMarkerWithWaitList(loose, 1, &gate, NULL));
    if (!CORRECT)
        CHECK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS));
    CHECK(clEnqueueFillBuffer(loose, buffer, &(int){7}, sizeof(int), 0, BYTES, 0, NULL, &filled));
    CHECK(clFlush(loose));
    READ(e.queue, CL_FALSE, result, 1, &filled, &read);
    CHECK(clWaitForEvents(1, &read)); /* <-- here */
    open_gate(gate);
    CHECK(clReleaseEvent(filled));
    CHECK(clReleaseEvent(read));
    close_queue(loose);
    return scene_close(result[0] != 7);
}
