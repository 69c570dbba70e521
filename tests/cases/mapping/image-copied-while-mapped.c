// Some pixels of an image are read while they are mapped for writing.
// expect: mapping
#include "scene.h"

int main(void)
{
    scene_open();
    cl_mem image = new_image();
    size_t origin[3] = {8, 8, 0}, region[3] = {8, 8, 1}, pitch, beside[3] = {CORRECT ? 16 : 15, 8, 0};
    int *view = clEnqueueMapImage(e.queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL, NO_EVENTS, NULL);
    CHECK(clEnqueueReadImage(e.queue, image, CL_TRUE, beside, region, 0, 0, result, NO_EVENTS)); /* <-- here */
    UNMAP(image, view);
    CHECK(clReleaseMemObject(image));
    return scene_close(0);
}
