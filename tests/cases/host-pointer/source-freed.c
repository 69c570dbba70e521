// The source is freed before the write has run. It is the last block of the heap, whose bytes `free` leaves
// alone.
// expect: host-pointer
// message: freed
#include "scene.h"

int main(void)
{
    scene_open();
    enum { SIZE = 100000 };
    cl_mem large = case_buffer(&e, CL_MEM_READ_WRITE, SIZE, NULL);
    cl_event gate = new_gate();
    char *source = calloc(1, SIZE);
    CHECK(clEnqueueWriteBuffer(e.queue, large, CL_FALSE, 0, SIZE, source, AFTER(gate))); /* <-- here */
    if (!CORRECT)
        free(source);
    open_gate(gate);
    CHECK(clFinish(e.queue));
    if (CORRECT)
        free(source);
    CHECK(clReleaseMemObject(large));
    return scene_close(0);
}
