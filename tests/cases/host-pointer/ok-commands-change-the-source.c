// Correct: it is commands in the same queue that change the memory, and not the host.
// expect: none
#include "scene.h"

static _Alignas(4096) int storage[N];

int main(void)
{
    scene_open();
    cl_mem second = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, result);
    cl_mem hosted = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES, storage, NULL);
    cl_event gate = new_gate();
    READ(e.queue, CL_FALSE, result, AFTER(gate));
    CHECK(clEnqueueWriteBuffer(e.queue, second, CL_FALSE, 0, BYTES, result, NO_EVENTS));
    CHECK(clEnqueueFillBuffer(e.queue, buffer, &(int){7}, sizeof(int), 0, BYTES, NO_EVENTS));
    WRITE(e.queue, CL_FALSE, data, NO_EVENTS);
    CHECK(clEnqueueReadBuffer(e.queue, second, CL_FALSE, 4, BYTES - 4, data, NO_EVENTS));
    WRITE(e.queue, CL_FALSE, storage, NO_EVENTS);
    CHECK(clEnqueueFillBuffer(e.queue, hosted, &(int){7}, sizeof(int), 0, BYTES, NO_EVENTS));
    open_gate(gate);
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(second));
    CHECK(clReleaseMemObject(hosted));
    return scene_close(data[0] != 1);
}
