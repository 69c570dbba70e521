// A second thread reads a buffer in its own queue while the first thread's write has not run.
// expect: thread-safety
// options: --check-thread
// message: clEnqueueWriteBuffer on it has finished
#include "scene.h"

static cl_command_queue other;
static cl_event written;

static void *fetch(void *unused)
{
    READ(other, CL_FALSE, result, CORRECT, CORRECT ? &written : NULL, NULL); /* <-- here */
    return NULL;
}

int main(void)
{
    scene_open();
    cl_event gate = new_gate();
    other = new_queue(0);
    WRITE(e.queue, CL_FALSE, data, 1, &gate, &written);
    CHECK(clFlush(e.queue));
    pthread_join(start_thread(fetch), NULL);
    open_gate(gate);
    close_queue(other);
    CHECK(clReleaseEvent(written));
    return scene_close(0);
}
