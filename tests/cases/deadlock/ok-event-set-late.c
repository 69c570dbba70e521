// Correct: the event is set by a thread that has made no OpenCL call and waits with a time-out, and then by
// a slow callback.
// expect: none
#include "scene.h"

static cl_event gate;
static sem_t called;

static void *set_after_time_out(void *unused)
{
    sem_t never;
    struct timespec end;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += 1;
    sem_timedwait(&never, &end);
    open_gate(gate);
    return NULL;
}

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *unused)
{
    set_after_time_out(NULL);
    sem_post(&called);
}

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(0);
    gate = new_gate();
    pthread_t thread = start_thread(set_after_time_out);
    WRITE(e.queue, CL_FALSE, data, AFTER(gate));
    CHECK(clFinish(e.queue));
    pthread_join(thread, NULL);

    cl_event filled;
    sem_init(&called, 0, 0);
    gate = new_gate();
    WRITE(e.queue, CL_FALSE, data, AFTER(gate));
    cl_event start = new_gate();
    CHECK(clEnqueueFillBuffer(other, buffer, &(int){7}, sizeof(int), 0, BYTES, 1, &start, &filled));
    CHECK(clSetEventCallback(filled, CL_COMPLETE, on_complete, NULL));
    CHECK(clFlush(other));
    open_gate(start);
    CHECK(clFinish(e.queue));
    sem_wait(&called);
    CHECK(clReleaseEvent(filled));
    close_queue(other);
    return scene_close(0);
}
