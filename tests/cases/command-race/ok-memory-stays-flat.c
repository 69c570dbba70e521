// Correct: two queues work on different parts of one buffer for long, and what is noted of their commands is
// given back.
// expect: none
// driver: pocl (one is enough, and the case is long)
#include "scene.h"
#include <malloc.h>

static size_t heap_after(cl_command_queue other, int turns)
{
    size_t size = 16, offset = 16;
    for (int i = 0; i < turns; i++) {
        LAUNCH(e.queue, NO_EVENTS);
        CHECK(clEnqueueNDRangeKernel(other, e.kernel, 1, &offset, &size, NULL, NO_EVENTS));
        if (i % 100 == 99)
            CHECK(clFinish(other) | clFinish(e.queue));
    }
    return mallinfo2().uordblks;
}

int main(void)
{
    scene_open();
    scene_build();
    cl_command_queue other = new_queue(0);
    size_t before = heap_after(other, 500), after = heap_after(other, 1500);
    close_queue(other);
    return scene_close(after > before + (512 << 10));
}
