// A flush is no wait. The write has probably run by the time of the change, but the program cannot know.
// expect: host-pointer
// message: source of a non-blocking transfer of 4 KiB to buffer#1 was changed
#include "scene.h"

int main(void)
{
    scene_open();
    WRITE(e.queue, CL_FALSE, data, NO_EVENTS); /* <-- here */
    CHECK(CORRECT ? clFinish(e.queue) : clFlush(e.queue));
    data[N / 2] = -1;
    return scene_close(0);
}
