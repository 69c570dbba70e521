// A second queue reads what the host has written through a map, and does not wait for the unmap.
// expect: command-race
// message: bytes 64 to 127 of buffer#1, which clEnqueueUnmapMemObject in queue#1 writes
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(0);
    int *mapped = MAP(buffer, CL_MAP_WRITE, 64, 64);
    mapped[0] = 7;
    UNMAP(buffer, mapped);
    if (CORRECT)
        CHECK(clFinish(e.queue));
    READ(other, CL_TRUE, result, NO_EVENTS); /* <-- here */
    close_queue(other);
    return scene_close(0);
}
