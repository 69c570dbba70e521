// Each thread sets its own value and launches. The first to launch has the other's value by then.
// expect: thread-safety
// message: argument 2
#include "scene.h"

static pthread_barrier_t turn;

static void *add_hundred(void *unused)
{
    int step = 100;
    SET(2, step);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    LAUNCH(e.queue, NO_EVENTS);
    return NULL;
}

int main(void)
{
    scene_open();
    scene_build();
    pthread_barrier_init(&turn, NULL, 2);
    int step = 10;
    SET(2, step);
    pthread_t thread = start_thread(add_hundred);
    pthread_barrier_wait(&turn);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
    return scene_close(0);
}
