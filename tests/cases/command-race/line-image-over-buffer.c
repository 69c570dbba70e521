// One queue fills a part of a buffer, while another reads pixels of an image over it.
// expect: command-race
// needs: images
// message: clEnqueueReadImage in queue#2 reads bytes 64 to 67 of buffer#1, which clEnqueueFillBuffer in queue#1 writes
#include "scene.h"

int main(void)
{
    scene_open();
    cl_command_queue other = new_queue(0);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = N, .buffer = buffer};
    cl_mem image = clCreateImage(e.context, 0, &format, &shape, NULL, &err);
    CHECK(err);
    size_t origin[3] = {16}, region[3] = {16, 1, 1};
    CHECK(clEnqueueFillBuffer(e.queue, buffer, data, sizeof(int), 0, CORRECT ? 64 : 68, NO_EVENTS));
    CHECK(clEnqueueReadImage(other, image, CL_TRUE, origin, region, 0, 0, result, NO_EVENTS)); /* <-- here */
    close_queue(other);
    CHECK(clReleaseMemObject(image));
    return scene_close(0);
}
