// Correct: the thread that sets the user event sleeps on a semaphore that it shares with a child.
// expect: none
#include "scene.h"

#include <sys/mman.h>
#include <sys/wait.h>

static sem_t *shared; // first the child's, then the parent's
static cl_event gate;

static void *open_when_told(void *unused)
{
    sem_post(&shared[0]);
    sem_wait(&shared[1]);
    open_gate(gate);
    return NULL;
}

int main(void)
{
    shared = mmap(NULL, 2 * sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || sem_init(&shared[0], 1, 0) != 0 || sem_init(&shared[1], 1, 0) != 0)
        return 2;
    if (fork() == 0)
        _exit(sem_wait(&shared[0]) != 0 || sleep(1) != 0 || sem_post(&shared[1]) != 0);
    scene_open();
    gate = new_gate();
    READ(e.queue, CL_FALSE, result, AFTER(gate));
    pthread_t thread = start_thread(open_when_told);
    CHECK(clFinish(e.queue));
    pthread_join(thread, NULL);
    wait(NULL);
    return scene_close(result[5] != 5);
}
