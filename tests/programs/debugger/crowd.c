// Ends while it has many threads. Its debugger shares its core, so it runs as soon as it is resumed.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static void *idle(void *nothing)
{
    for (;;)
        pause();
}

int main(void)
{
    pthread_t thread;
    cpu_set_t one;
    for (int i = 0; i < 300; i++)
        pthread_create(&thread, NULL, idle, NULL);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    sched_setaffinity(getppid(), sizeof one, &one);
    return 0; // ends
}
