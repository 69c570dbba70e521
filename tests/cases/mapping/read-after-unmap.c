// The pointer is used after the unmap.
// expect: mapping
// message: read through a pointer into buffer#1 after it was unmapped
#include "scene.h"

int main(void)
{
    scene_open();
    int *view = MAP(buffer, CL_MAP_READ, 0, BYTES), value = CORRECT ? view[7] : 0;
    UNMAP(buffer, view);
    if (!CORRECT)
        value = view[7]; /* <-- here */
    return scene_close(value != 7);
}
