// The signal handlers that a driver's compiler installs, and one for crashes, can wake nothing.
// expect: deadlock
#include "scene.h"

#include <signal.h>

int main(void)
{
    signal(SIGABRT, _exit);
    scene_open();
    scene_build();
    cl_event gate = new_gate();
    LAUNCH(e.queue, NO_EVENTS);
    CHECK(clFinish(e.queue));
    LAUNCH(e.queue, AFTER(gate));
    CHECK(clFinish(e.queue)); /* <-- here */
    open_gate(gate);
    return scene_close(0);
}
