// Two queues share a buffer between them, and their parts overlap by one element.
// expect: command-race
// message: kernel add in queue#2 writes bytes 60 to 63 of buffer#1, which kernel add in queue#1 writes
// message: add its event, event#1, to this call's wait list
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_command_queue other = new_queue(0);
    size_t size = 16, offset = CORRECT ? 16 : 15;
    cl_event first;
    LAUNCH(e.queue, 0, NULL, &first);
    CHECK(clEnqueueNDRangeKernel(other, e.kernel, 1, &offset, &size, NULL, NO_EVENTS)); /* <-- here */
    close_queue(other);
    CHECK(clReleaseEvent(first));
    return scene_close(0);
}
