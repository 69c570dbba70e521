// A row of a rectangular write is changed while the write waits.
// expect: host-pointer
#include "scene.h"

int main(void)
{
    scene_open();
    size_t zero[3] = {0}, origin[3] = {16, 2, 0}, region[3] = {32, 4, 1};
    cl_event gate = new_gate();
    CHECK(clEnqueueWriteBufferRect(e.queue, buffer, CL_FALSE, zero, origin, region, 0, 0, 128, 0, data, AFTER(gate))); /* <-- here */
    data[3 * 32 + (CORRECT ? 12 : 11)] = -1;
    open_gate(gate);
    return scene_close(0);
}
