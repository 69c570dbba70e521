// A thread flushes a queue while another is in a call on it, which OpenCL 1.0 forbids.
// expect: thread-safety
// options: --strict-thread
// driver: pocl pocl7 intel (rusticl's clFinish keeps its queue locked)
// message: is in clFinish on it
#include "scene.h"

#include <linux/futex.h>
#include <sys/syscall.h>

static _Atomic int waiter;

static void *finish(void *unused)
{
    waiter = gettid();
    CHECK(clFinish(e.queue));
    return NULL;
}

// Whether the thread waits at a condition variable, as a driver does and a lock does not.
static int sleeps(int thread)
{
    char path[64];
    unsigned call = 0, operation = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
    FILE *file = fopen(path, "r");
    int fields = fscanf(file, "%u %*s %x", &call, &operation);
    fclose(file);
    return fields == 2 && call == SYS_futex && operation == (FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME);
}

int main(void)
{
    scene_open();
    cl_event gate = new_gate();
    cl_command_queue other = new_queue(0);
    WRITE(e.queue, CL_FALSE, data, AFTER(gate));
    pthread_t thread = start_thread(finish);
    // Some drivers spin instead.
    for (int waited = 0; !waiter || (!sleeps(waiter) && waited < 5000); waited++)
        usleep(1000);
    CHECK(clRetainCommandQueue(e.queue));
    CHECK(clFlush(CORRECT ? other : e.queue)); /* <-- here */
    CHECK(clReleaseCommandQueue(e.queue));
    open_gate(gate);
    pthread_join(thread, NULL);
    close_queue(other);
    return scene_close(0);
}
