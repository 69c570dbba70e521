// Correct: the words around the source look like malloc's own, and the program changes them.
// expect: none
#include "scene.h"

static _Alignas(16) struct {
    size_t kind, length;
    int payload[N];
    size_t checksum, is_busy;
} message = {.length = BYTES + 16, .is_busy = 1};

int main(void)
{
    scene_open();
    WRITE(e.queue, CL_FALSE, message.payload, NO_EVENTS);
    message.is_busy = 0;
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[5] != 0);
}
