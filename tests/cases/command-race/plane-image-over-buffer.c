// One queue fills the gap after an image's second row and one int more, while another uses the image.
// expect: command-race
// needs: cl_khr_image2d_from_buffer
// message: clEnqueueReadImage in queue#2 reads bytes 1024 to 1027 of buffer#1
// message: kernel paint in queue#2 writes bytes 1024 to 1027 of buffer#1
#include "scene.h"

enum { PITCH = 512, WIDTH = 16, GAP = PITCH - 4 * WIDTH };

static void fill_gap(void)
{
    CHECK(clEnqueueFillBuffer(e.queue, buffer, data, 4, 2 * PITCH - GAP, CORRECT ? GAP : GAP + 4, NO_EVENTS));
}

int main(void)
{
    scene_open();
    case_build(&e,
               "kernel void paint(write_only image2d_t image)\n"
               "{ for (int y = 0; y < 4; y++) write_imageui(image, (int2)(get_global_id(0), y), (uint4)1); }\n",
               "paint");
    cl_command_queue other = new_queue(0);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, WIDTH, 4, .image_row_pitch = PITCH, .buffer = buffer};
    cl_mem image = clCreateImage(e.context, 0, &format, &shape, NULL, &err);
    CHECK(err);
    size_t origin[3] = {0}, region[3] = {WIDTH, 4, 1};
    fill_gap();
    CHECK(clEnqueueReadImage(other, image, CL_TRUE, origin, region, 0, 0, result, NO_EVENTS)); /* <-- here */
    CHECK(clFinish(e.queue));

    SET(0, image);
    fill_gap();
    LAUNCH(other, NO_EVENTS); /* <-- here */
    close_queue(other);
    CHECK(clReleaseMemObject(image));
    return scene_close(0);
}
