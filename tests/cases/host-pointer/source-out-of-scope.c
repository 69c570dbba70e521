// The source is a local array of a function that returns before the write has finished.
// expect: host-pointer
// message: went out of scope
#include "scene.h"

static void upload(void)
{
    int local[N] = {0};
    WRITE(e.queue, CORRECT, local, NO_EVENTS); /* <-- here */
}

int main(void)
{
    scene_open();
    upload();
    return scene_close(0);
}
