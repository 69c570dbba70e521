// Builds with a callback, and waits for it. With an argument, the source has a fault.
#include "case.h"
#include <semaphore.h>

static const char *sources[] = {
    "kernel void set(global int *v) { v[0] = 1; }\n",
    "kernel void set(global int *v) { v[0] = one; }\n", /* <-- here */
};

static void built(cl_program program, void *done) { sem_post(done); }

int main(int argc, char **argv)
{
    case_env e = case_open();
    sem_t done;
    sem_init(&done, 0, 0);
    e.program = clCreateProgramWithSource(e.context, 1, &sources[argc > 1], NULL, NULL);
    CHECK(clBuildProgram(e.program, 0, NULL, "", built, &done));
    sem_wait(&done);
    return case_close(&e, 0);
}
