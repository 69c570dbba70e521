// The unmap is enqueued, but a command in another queue does not wait for it.
// expect: mapping
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(0);
    cl_event gate = new_gate(), unmapped;
    int *view = MAP(buffer, CL_MAP_WRITE, 0, BYTES);
    view[3] = -1;
    CHECK(clEnqueueUnmapMemObject(e.queue, buffer, view, 1, &gate, &unmapped));
    CHECK(clFlush(e.queue));
    READ(other, CL_FALSE, result, CORRECT, CORRECT ? &unmapped : NULL, NULL); /* <-- here */
    open_gate(gate);
    close_queue(other);
    CHECK(clReleaseEvent(unmapped));
    return scene_close(result[3] != -1);
}
