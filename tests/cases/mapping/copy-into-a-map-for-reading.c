// The host writes, through libc, to memory that it mapped only for reading.
// expect: mapping
// message: only for reading
#include "scene.h"

int main(void)
{
    scene_open();
    int *view = MAP(buffer, CL_MAP_READ | (CORRECT ? CL_MAP_WRITE : 0), 0, BYTES);
    memcpy(view + 8, result, (size_t)data[64]); /* <-- here */
    UNMAP(buffer, view);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[8] != 0);
}
