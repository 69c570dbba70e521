// Correct: the thread that sets the user event polls first, and its name begins as those of NVIDIA's do.
// expect: none
#include "scene.h"

#include <poll.h>

static cl_event gate;

static void *open_later(void *unused)
{
    pthread_setname_np(pthread_self(), "cuda_interop");
    poll(NULL, 0, 1000);
    open_gate(gate);
    return NULL;
}

int main(void)
{
    scene_open();
    gate = new_gate();
    READ(e.queue, CL_FALSE, result, AFTER(gate));
    pthread_t thread = start_thread(open_later);
    CHECK(clFinish(e.queue));
    pthread_join(thread, NULL);
    return scene_close(result[5] != 5);
}
