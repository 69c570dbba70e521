// One buffer is behind two restrict pointers, and what is written through one is read through the other.
// expect: aliasing
// message: writes byte 0 of buffer#1 through argument 0 (out) and also reaches it through argument 1 (in)
#include "scene.h"

int main(void)
{
    scene_open();
    case_build(&e,
               "kernel void twice(global int *restrict out, global const int *restrict in, int from)\n"
               "{ out[get_global_id(0)] = 2 * in[from + get_global_id(0)]; }\n",
               "twice");
    int from = CORRECT ? 16 : 0;
    SET(0, buffer);
    SET(1, buffer);
    SET(2, from);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    return scene_close(0);
}
