// Correct: a child's signal wakes the thread that sets the user event. The handler is installed before the
// driver starts, and some drivers put their own in front of it.
// expect: none
#include "scene.h"

#include <signal.h>
#include <sys/wait.h>

static sem_t told;
static cl_event gate;

static void tell(int signal_number)
{
    sem_post(&told);
}

static void *open_when_told(void *unused)
{
    while (sem_wait(&told) != 0)
        continue;
    open_gate(gate);
    return NULL;
}

int main(void)
{
    int ready[2];
    char byte = 0;
    if (pipe(ready) != 0 || sem_init(&told, 0, 0) != 0)
        return 2;
    if (fork() == 0) {
        close(ready[1]);
        _exit(read(ready[0], &byte, 1) != 1 || sleep(1) != 0 || kill(getppid(), SIGHUP) != 0);
    }
    signal(SIGHUP, tell);
    scene_open();
    scene_build();
    gate = new_gate();
    READ(e.queue, CL_FALSE, result, AFTER(gate));
    pthread_t thread = start_thread(open_when_told);
    CHECK(write(ready[1], &byte, 1) != 1);
    CHECK(clFinish(e.queue));
    pthread_join(thread, NULL);
    wait(NULL);
    return scene_close(result[5] != 5);
}
