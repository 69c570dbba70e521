// The thread that would set the event first joins the one that waits for it.
// expect: deadlock
// message: 1 other thread
#include "scene.h"

static cl_event gate;

static void *finish(void *unused)
{
    CHECK(clFinish(e.queue)); /* <-- here */
    return NULL;
}

int main(void)
{
    scene_open();
    gate = new_gate();
    WRITE(e.queue, CL_FALSE, data, AFTER(gate));
    pthread_t thread = start_thread(finish);
    if (CORRECT) {
        usleep(700000);
        open_gate(gate);
    }
    pthread_join(thread, NULL);
    return scene_close(0);
}
