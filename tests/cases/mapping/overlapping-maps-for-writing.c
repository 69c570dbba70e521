// Two maps for writing overlap.
// expect: mapping
#include "scene.h"

int main(void)
{
    scene_open();
    int *first = MAP(buffer, CL_MAP_WRITE, 0, 1024);
    int *second = MAP(buffer, CL_MAP_WRITE, CORRECT ? 1024 : 1020, 1024); /* <-- here */
    first[0] = second[1] = -1;
    UNMAP(buffer, first);
    UNMAP(buffer, second);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[0] != -1 || result[257] != -1);
}
