// Two threads take turns, so no two calls overlap. Still one launches with the value of the other.
// expect: thread-safety
// message: argument 2
#include "scene.h"

static void *add_hundred(void *unused)
{
    int step = 100;
    SET(2, step);
    LAUNCH(e.queue, NO_EVENTS);
    return NULL;
}

int main(void)
{
    scene_open();
    scene_build();
    int step = 10;
    if (CORRECT)
        pthread_join(start_thread(add_hundred), NULL);
    SET(2, step);
    if (!CORRECT)
        pthread_join(start_thread(add_hundred), NULL);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[0] != 110);
}
