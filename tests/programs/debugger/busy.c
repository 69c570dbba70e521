// Has a thread that counts and one that sleeps. With an argument, a kernel also keeps the device for a while.
#include "case.h"
#include <pthread.h>
#include <unistd.h>

static volatile long ticks;
static volatile int done, naps_cut_short;

static void tick(void)
{
    ticks++; // tick
}

static void *count(void *unused)
{
    while (!done) {
        tick();
        usleep(100);
    }
    return unused;
}

static void *nap(void *unused)
{
    while (!done)
        naps_cut_short += usleep(20000) != 0;
    return unused;
}

int main(int argc, char **argv)
{
    case_env e = case_open();
    int numbers[4] = {1, 2, 3, 4};
    cl_mem buffer = case_buffer(&e, 0, sizeof numbers, numbers);
    if (argc > 1) {
        case_build(&e, "kernel void spin(global volatile int *flag) { while (*flag) ; }", "spin");
        cl_mem flag = case_buffer(&e, 0, sizeof(int), numbers);
        size_t items = 256, one = 1;
        CHECK(clSetKernelArg(e.kernel, 0, sizeof flag, &flag));
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, &one, 0, NULL, NULL));
        CHECK(clFlush(e.queue));
        sleep(1);
    }
    pthread_t counter, sleeper;
    pthread_create(&counter, NULL, count, NULL);
    pthread_create(&sleeper, NULL, nap, NULL);
    while (ticks < 10)
        usleep(1000);
    done = 1; // running
    pthread_join(counter, NULL);
    pthread_join(sleeper, NULL);
    clReleaseMemObject(buffer);
    return case_close(&e, naps_cut_short);
}
