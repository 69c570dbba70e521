// While downloads are unfinished, the host uses the bytes around them, also in system calls and in a child.
// expect: none
#include "scene.h"
#include <sys/wait.h>

static struct {
    char before[5], inside[6], after[5];
} record = {"name", "", "tail"};
static sem_t has_ended;

static void CL_CALLBACK tell(cl_event event, cl_int status, void *unused) { sem_post(&has_ended); }

static void download(cl_uint count, cl_event *list, cl_event *done)
{
    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_FALSE, 4, sizeof record.inside, record.inside, count, list, done));
}

int main(void)
{
    scene_open();
    int ends[2], wrong = pipe(ends), status;
    download(NO_EVENTS);
    wrong += write(ends[1], record.before, 5) != 5 || read(ends[0], record.after, 5) != 5;
    wrong += strlen(record.before) != 4 || strcmp(record.before, record.after) != 0;
    record.before[4] = record.after[0] = 0;
    if (fork() == 0)
        _exit(record.after[0]);
    wrong += wait(&status) < 0 || status != 0;
    // A driver may do the copying in this call. After a clFlush, rusticl 22.3's would not wait.
    CHECK(clFinish(e.queue));
    wrong += record.inside[0] != 1;

    cl_event done;
    download(0, NULL, &done);
    CHECK(clFlush(e.queue));
    do
        CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    while (status != CL_COMPLETE);
    wrong += record.inside[0] != 1;
    CHECK(clReleaseEvent(done));

    sem_init(&has_ended, 0, 0);
    download(0, NULL, &done);
    CHECK(clSetEventCallback(done, CL_COMPLETE, tell, NULL));
    CHECK(clFlush(e.queue));
    sem_wait(&has_ended);
    wrong += record.inside[0] != 1;
    CHECK(clReleaseEvent(done));

    // Two maps of the same bytes may have one address.
    int *ready = MAP(buffer, CL_MAP_READ, 0, BYTES);
    int *pending = clEnqueueMapBuffer(e.queue, buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, NO_EVENTS, NULL);
    wrong += ready[0];
    CHECK(clFinish(e.queue));
    UNMAP(buffer, pending);
    UNMAP(buffer, ready);

    // The old contents are safe until the gate opens.
    cl_event gate = new_gate();
    download(AFTER(gate));
    wrong += record.inside[0] != 1;
    open_gate(gate);
    return scene_close(wrong);
}
