// Correct: a helper thread replaces an argument's default, for the launch of the thread that set the default.
// expect: none
#include "scene.h"

static void *choose_step(void *unused)
{
    int step = 5;
    SET(2, step);
    return NULL;
}

int main(void)
{
    scene_open();
    scene_build();
    pthread_join(start_thread(choose_step), NULL);
    LAUNCH(e.queue, NO_EVENTS);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[0] != 5);
}
