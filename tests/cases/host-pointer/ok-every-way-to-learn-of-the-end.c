// Correct: the source is reused after each of the ways in which a program can learn that a write is over.
// expect: none
#include "scene.h"

static sem_t called;

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *unused)
{
    data[0]++;
    sem_post(&called);
}

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(CL_QUEUE_PROFILING_ENABLE);
    sem_init(&called, 0, 0);
    for (int way = 0; way < 600; way++) {
        cl_event written, later;
        cl_int status = CL_QUEUED;
        CHECK(clEnqueueWriteBuffer(e.queue, buffer, CL_FALSE, 0, 64, data, 0, NULL, &written));
        CHECK(clFlush(e.queue));
        CHECK(clEnqueueMarkerWithWaitList(other, 1, &written, &later));
        CHECK(clFlush(other));
        switch (way % 6) {
        case 0: CHECK(clWaitForEvents(1, &written)); break;
        case 1: READ(e.queue, CL_TRUE, result, NO_EVENTS); break;
        case 2: CHECK(clWaitForEvents(1, &later)); break;
        case 3: CHECK(clFinish(other)); break;
        case 4:
            CHECK(clSetEventCallback(later, CL_COMPLETE, on_complete, NULL));
            sem_wait(&called);
            break;
        default:
            while (status != CL_COMPLETE && sched_yield() == 0)
                CHECK(clGetEventInfo(later, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
        }
        data[1]++;
        CHECK(clReleaseEvent(written));
        CHECK(clReleaseEvent(later));
    }
    close_queue(other);
    return scene_close(0);
}
