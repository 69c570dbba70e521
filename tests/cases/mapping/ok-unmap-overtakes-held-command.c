// Correct: in an out-of-order queue, an unmap does not wait for an earlier command that a user event holds.
// expect: none
// driver: pocl pocl7 intel (on NVIDIA no command overtakes a held one)
// needs: out-of-order
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem other = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    int *mapped = MAP(buffer, CL_MAP_WRITE, 0, BYTES);
    cl_event unmapped, gate = new_gate();
    CHECK(clEnqueueWriteBuffer(queue, other, CL_FALSE, 0, BYTES, data, AFTER(gate)));
    mapped[5] = -1;
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, &unmapped));
    CHECK(clWaitForEvents(1, &unmapped));
    open_gate(gate);
    close_queue(queue);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    CHECK(clReleaseEvent(unmapped));
    CHECK(clReleaseMemObject(other));
    return scene_close(result[5] != -1);
}
