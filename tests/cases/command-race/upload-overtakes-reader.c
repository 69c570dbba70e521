// The next input is uploaded while a launch in another queue may still read the last. The launch is held back, so
// its bytes are known only later.
// expect: command-race
// message: writes bytes 32 to 63 of buffer#1, which kernel add in queue#1 reads
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    cl_command_queue other = new_queue(0);
    cl_event gate = new_gate();
    SET(0, out);
    LAUNCH(e.queue, AFTER(gate));
    size_t offset = CORRECT ? 64 : 32;
    CHECK(clEnqueueWriteBuffer(other, buffer, CL_FALSE, offset, 64, data, NO_EVENTS)); /* <-- here */
    open_gate(gate);
    CHECK(clFinish(e.queue));
    close_queue(other);
    CHECK(clReleaseMemObject(out));
    return scene_close(0);
}
