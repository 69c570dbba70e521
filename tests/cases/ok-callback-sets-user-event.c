// Correct: the callback of one write sets the user event that holds back the next.
// Rusticl keeps an event locked during its callback, so nothing may ask for its status there.
// expect: none
#include "scene.h"

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *gate)
{
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

int main(void)
{
    scene_open();
    cl_mem fresh = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    cl_event start = new_gate(), gate = new_gate(), written;
    CHECK(clEnqueueWriteBuffer(e.queue, fresh, CL_FALSE, 0, BYTES, data, 1, &start, &written));
    CHECK(clSetEventCallback(written, CL_COMPLETE, on_complete, gate));
    CHECK(clFlush(e.queue));
    CHECK(clEnqueueCopyBuffer(e.queue, fresh, buffer, 0, 4, BYTES - 4, AFTER(gate)));
    open_gate(start);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    CHECK(clReleaseEvent(written));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseMemObject(fresh));
    return scene_close(result[8] != 7);
}
