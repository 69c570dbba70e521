// Correct: each way of ordering two queues, and of learning that a download has ended.
// expect: none
#include "scene.h"

enum { SIZE = 1 << 16 };
static cl_command_queue other;
static sem_t told;

static void CL_CALLBACK tell(cl_event event, cl_int status, void *unused)
{
    sem_post(&told);
}

static void CL_CALLBACK open_later(cl_event event, cl_int status, void *gate)
{
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void *finish(void *unused)
{
    CHECK(clFinish(e.queue));
    return NULL;
}

enum { WAIT, FINISH, POLL, CALLBACK, BLOCKING, OTHER_QUEUE, OTHER_THREAD };

static void learn_of(cl_event event, int way)
{
    cl_int status = CL_QUEUED;
    CHECK(clFlush(e.queue));
    switch (way) {
    case WAIT:
        return CHECK(clWaitForEvents(1, &event));
    case FINISH:
        return CHECK(clFinish(e.queue));
    case POLL:
        while (status != CL_COMPLETE)
            CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
        return;
    case CALLBACK:
        CHECK(clSetEventCallback(event, CL_COMPLETE, tell, NULL));
        return CHECK(sem_wait(&told));
    case BLOCKING:
        return READ(e.queue, CL_TRUE, result, NO_EVENTS);
    case OTHER_QUEUE:
        CHECK(clEnqueueMarkerWithWaitList(other, AFTER(event)));
        return CHECK(clFinish(other));
    case OTHER_THREAD:
        return CHECK(pthread_join(start_thread(finish), NULL));
    }
}

int main(void)
{
    scene_open();
    other = new_queue(0);
    sem_init(&told, 0, 0);
    char *large = calloc(1, SIZE);
    cl_mem source = case_buffer(&e, CL_MEM_READ_WRITE, SIZE, large);
    cl_event event;
    int wrong = 0;

#define TRY(way)                                                                             \
    WRITE(e.queue, CL_FALSE, data, NO_EVENTS);                                               \
    CHECK(clEnqueueReadBuffer(e.queue, source, CL_FALSE, 0, SIZE, large, 0, NULL, &event)); \
    learn_of(event, way);                                                                    \
    wrong += large[SIZE / 2];                                                                \
    WRITE(other, CL_TRUE, data, NO_EVENTS);                                                  \
    CHECK(clReleaseEvent(event))
    TRY(WAIT);
    TRY(FINISH);
    TRY(POLL);
    TRY(CALLBACK);
    TRY(BLOCKING);
    TRY(OTHER_QUEUE);
    TRY(OTHER_THREAD);

    // A later command of the same queue may use a download.
    CHECK(clEnqueueReadBuffer(e.queue, source, CL_FALSE, 0, SIZE, large, NO_EVENTS));
    CHECK(clEnqueueWriteBuffer(e.queue, source, CL_TRUE, 0, SIZE, large, NO_EVENTS));

    // The event of a later command stands for the whole queue before it, however many commands lie between.
    for (int i = 0; i < 300; i++)
        WRITE(e.queue, CL_FALSE, data, NO_EVENTS);
    CHECK(clEnqueueMarkerWithWaitList(e.queue, 0, NULL, &event));
    CHECK(clFlush(e.queue));
    READ(other, CL_TRUE, result, AFTER(event));
    CHECK(clReleaseEvent(event));

    // A callback passes the end on through a user event.
    cl_event gate = new_gate();
    READ(other, CL_FALSE, result, AFTER(gate));
    WRITE(e.queue, CL_FALSE, data, 0, NULL, &event);
    CHECK(clSetEventCallback(event, CL_COMPLETE, open_later, gate));
    CHECK(clFinish(e.queue));
    close_queue(other);
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseMemObject(source));
    free(large);
    return scene_close(wrong);
}
