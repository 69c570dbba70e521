// Makes 40 failing calls while two threads start children, as clgdb and drivers start their compilers.
#include "case.h"
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>

static atomic_int is_done;

static void *spawn(void *nothing)
{
    char *words[] = {"true", NULL};
    pid_t child;
    while (!is_done && posix_spawn(&child, "/bin/true", NULL, NULL, words, words + 1) == 0)
        waitpid(child, NULL, 0);
    return nothing;
}

int main(void)
{
    case_env e = case_open();
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, spawn, NULL);
    for (int i = 0; i < 40; i++)
        clFinish(NULL);
    is_done = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return case_close(&e, 0);
}
