// The last pixel of an image upload is changed while the upload waits.
// expect: host-pointer
// message: to image#1
#include "scene.h"

int main(void)
{
    scene_open();
    cl_mem image = new_image();
    size_t zero[3] = {0}, region[3] = {8, 8, 1};
    cl_event gate = new_gate();
    CHECK(clEnqueueWriteImage(e.queue, image, CL_FALSE, zero, region, 0, 0, data, AFTER(gate))); /* <-- here */
    data[CORRECT ? 64 : 63] = -1;
    open_gate(gate);
    CHECK(clReleaseMemObject(image));
    return scene_close(0);
}
