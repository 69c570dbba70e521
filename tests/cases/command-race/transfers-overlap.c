// Each kind of transfer in a second queue touches the last byte of one in the first.
// expect: command-race
// options: --check host
// message: clEnqueueCopyBuffer in queue#2 reads byte 63 of buffer#1
// message: byte 1031 of buffer#1
// message: byte 2111 of buffer#1
// message: reads the host's memory at
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(0);
    cl_mem part = part_of_buffer(2048, 1024), copy = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, data);
    size_t zero[3] = {0}, region[3] = {8, 4, 1}, left[3] = {1024}, right[3] = {1024 + 7 + CORRECT};
    char byte = 1, *host = (char *)result;

    CHECK(clEnqueueFillBuffer(e.queue, buffer, &byte, 1, 0, 64, NO_EVENTS));
    CHECK(clEnqueueCopyBuffer(other, buffer, copy, 63 + CORRECT, 0, 8, NO_EVENTS)); /* <-- here */

    CHECK(clEnqueueWriteBufferRect(e.queue, buffer, CL_FALSE, left, zero, region, 16, 0, 0, 0, data, NO_EVENTS));
    CHECK(clEnqueueCopyBufferRect(other, copy, buffer, zero, right, region, 0, 0, 16, 0, NO_EVENTS)); /* <-- here */

    CHECK(clEnqueueWriteBuffer(e.queue, part, CL_FALSE, 0, 64, data, NO_EVENTS));
    CHECK(clEnqueueReadBuffer(other, buffer, CL_FALSE, 2048 + 63 + CORRECT, 8, host, NO_EVENTS)); /* <-- here */

    CHECK(clEnqueueReadBuffer(e.queue, buffer, CL_FALSE, 512, 64, host + 64, NO_EVENTS));
    CHECK(clEnqueueWriteBuffer(other, copy, CL_FALSE, 512, 8, host + 127 + CORRECT, NO_EVENTS)); /* <-- here */

    CHECK(clFinish(e.queue));
    close_queue(other);
    CHECK(clReleaseMemObject(part));
    CHECK(clReleaseMemObject(copy));
    return scene_close(0);
}
