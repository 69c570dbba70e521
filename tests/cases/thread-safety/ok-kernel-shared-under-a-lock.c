// Correct: one thread sets the constant arguments and a default for the last. Eight more each set that one
// and launch, under a lock.
// expect: none
// options: --check-thread
#include "scene.h"

enum { THREADS = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int step, total;

static void *work(void *unused)
{
    for (int round = 0; round < 10; round++) {
        pthread_mutex_lock(&lock);
        total += ++step;
        SET(2, step);
        LAUNCH(e.queue, NO_EVENTS);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void)
{
    scene_open();
    scene_build();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(work);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    work(NULL);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[0] != total);
}
