// Each of two threads waits for the event that the other would set next.
// expect: deadlock
// message: the user event event#2
#include "scene.h"

static cl_event first, second;

static void *answer(void *unused)
{
    CHECK(clWaitForEvents(1, &first)); /* <-- here */
    CHECK(clSetUserEventStatus(second, CL_COMPLETE));
    return NULL;
}

int main(void)
{
    scene_open();
    first = new_gate();
    second = new_gate();
    pthread_t thread = start_thread(answer);
    if (CORRECT)
        CHECK(clSetUserEventStatus(first, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &second));
    pthread_join(thread, NULL);
    CHECK(clReleaseEvent(first));
    CHECK(clReleaseEvent(second));
    return scene_close(0);
}
