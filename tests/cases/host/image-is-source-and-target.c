// One image is a kernel's read_only argument and its write_only argument.
// expect: image-use
// message: image#1 is both argument 0 (a) and argument 2 (to) of kernel sum
#include "scene.h"

int main(void)
{
    scene_open();
    case_build(&e,
               "kernel void sum(read_only image2d_t a, read_only image2d_t b, write_only image2d_t to)\n"
               "{\n"
               "    int2 at = (int2)(get_global_id(0), 0);\n"
               "    write_imageui(to, at, read_imageui(a, at) + read_imageui(b, at));\n"
               "}\n",
               "sum");
    cl_mem images[2] = {new_image(), new_image()};
    SET(0, images[0]);
    SET(1, images[0]);
    SET(2, images[CORRECT]);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    CHECK(clReleaseMemObject(images[0]));
    CHECK(clReleaseMemObject(images[1]));
    return scene_close(0);
}
