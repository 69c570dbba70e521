// The host reads, copies and writes the destinations of downloads, and reads a map, before it has waited.
// expect: command-race
// needs: watchpoints
// message: which clEnqueueReadBuffer in queue#1 writes, and has not waited for that
// message: pass its event, event#2, to clWaitForEvents first
#include "scene.h"

int main(void)
{
    scene_open();
    int sum = 0, one, *heap = malloc(BYTES);
    volatile size_t size = BYTES;

    CHECK(clEnqueueReadBuffer(e.queue, buffer, CORRECT, 4, sizeof one, &one, NO_EVENTS));
    CHECK(clFlush(e.queue));
    sum += one; /* <-- here */
    CHECK(clFinish(e.queue));

    // The wait is for the first of two.
    cl_event done[2];
    READ(e.queue, CL_FALSE, result, 0, NULL, &done[0]);
    READ(e.queue, CL_FALSE, heap, 0, NULL, &done[1]);
    CHECK(clWaitForEvents(1, &done[CORRECT]));
    sum += result[0];
    memcpy(data, heap, size); /* <-- here */
    CHECK(clFinish(e.queue));

    int *mapped = clEnqueueMapBuffer(e.queue, buffer, CORRECT, CL_MAP_READ, 0, BYTES, NO_EVENTS, NULL);
    sum += mapped[0]; /* <-- here */
    CHECK(clFinish(e.queue));
    UNMAP(buffer, mapped);

    size_t origin[3] = {0}, region[3] = {6, 4, 1};
    CHECK(clEnqueueReadBufferRect(e.queue, buffer, CORRECT, origin, origin, region, 0, 0, 16, 0, heap, NO_EVENTS));
    ((char *)heap)[3 * 16 + 6] = 1;
    ((char *)heap)[3 * 16 + 5] = 1; /* <-- here */

    CHECK(clReleaseEvent(done[0]));
    CHECK(clReleaseEvent(done[1]));
    return scene_close(CORRECT && sum != 1);
}
