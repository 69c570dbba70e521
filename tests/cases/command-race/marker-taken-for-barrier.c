// In an out-of-order queue, a marker holds no later command back.
// expect: command-race
// needs: out-of-order
// message: in the same out-of-order queue writes
// message: enqueue a barrier between the two
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    WRITE(queue, CL_FALSE, data, NO_EVENTS);
    CHECK((CORRECT ? clEnqueueBarrierWithWaitList : clEnqueueMarkerWithWaitList)(queue, NO_EVENTS));
    READ(queue, CL_TRUE, result, NO_EVENTS); /* <-- here */
    close_queue(queue);
    return scene_close(0);
}
