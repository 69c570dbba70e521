// A loop runs one element past the mapped half of the buffer.
// expect: mapping
// driver: pocl pocl7 intel (rusticl aligns a map to 64 bytes, which may leave a gap before the guard page)
// message: write at byte 2048, past the end of the 2048 bytes mapped from buffer#1
#include "scene.h"

int main(void)
{
    scene_open();
    int *view = MAP(buffer, CL_MAP_WRITE, 0, BYTES / 2);
    for (int i = 0; i < N / 2 + !CORRECT; i++)
        view[i] = -i; /* <-- here */
    UNMAP(buffer, view);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[5] != -5);
}
