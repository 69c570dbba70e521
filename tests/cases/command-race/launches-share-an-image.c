// A launch samples rows of an image, of which a launch in another queue paints the last.
// expect: command-race
// needs: images
#include "scene.h"

int main(void)
{
    scene_open();
    case_build(&e,
               "constant sampler_t nearest = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\n"
               "kernel void look(read_only image2d_t in, global int *out)\n"
               "{ int i = get_global_id(0); out[i] = read_imageui(in, nearest, (float2)(3.5f, i - 0.5f)).x; }\n"
               "kernel void paint(write_only image2d_t out, int row)\n"
               "{ write_imageui(out, (int2)(get_global_id(0), row), (uint4)7); }\n",
               "look");
    cl_command_queue other = new_queue(0);
    cl_mem image = new_image();
    SET(0, image);
    SET(1, buffer);
    LAUNCH(e.queue, NO_EVENTS);

    CHECK(clReleaseKernel(e.kernel));
    e.kernel = clCreateKernel(e.program, "paint", &err);
    int row = CORRECT ? 15 : 14;
    SET(0, image);
    SET(1, row);
    LAUNCH(other, NO_EVENTS); /* <-- here */

    close_queue(other);
    CHECK(clReleaseMemObject(image));
    return scene_close(0);
}
