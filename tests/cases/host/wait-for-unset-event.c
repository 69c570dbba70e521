// The program waits for an event that the call before it never gave, since it was passed NULL.
// expect: invalid-handle
#include "scene.h"

int main(void)
{
    scene_open();
    cl_event event = (cl_event)&event;
    WRITE(e.queue, CL_FALSE, data, 0, NULL, CORRECT ? &event : NULL);
    clEnqueueBarrierWithWaitList(e.queue, AFTER(event)); /* <-- here */
    if (clWaitForEvents(1, &event) == CL_SUCCESS) /* <-- here */
        CHECK(clReleaseEvent(event));
    return scene_close(0);
}
