// Correct: one thread sets the arguments and another launches, in both directions.
// expect: none
#include "scene.h"

static void *launch_and_prepare(void *unused)
{
    int step = 5;
    LAUNCH(e.queue, NO_EVENTS);
    SET(2, step);
    return NULL;
}

int main(void)
{
    scene_open();
    scene_build();
    pthread_join(start_thread(launch_and_prepare), NULL);
    LAUNCH(e.queue, NO_EVENTS);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[0] != 6);
}
