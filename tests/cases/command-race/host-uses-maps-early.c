// The host reads a map of an image, and one of SVM, before it has waited for them.
// expect: command-race
// needs: watchpoints svm images
// message: which clEnqueueMapImage in queue#1 writes, and has not waited for that
// message: which clEnqueueSVMMap in queue#1 writes, and has not waited for that
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "scene.h"

int main(void)
{
    scene_open();
    cl_mem image = new_image();
    size_t origin[3] = {0}, region[3] = {32, 32, 1}, pitch;
    int *pixels = clEnqueueMapImage(e.queue, image, CORRECT, CL_MAP_READ, origin, region, &pitch, NULL, NO_EVENTS, NULL);
    int sum = pixels[0]; /* <-- here */
    CHECK(clFinish(e.queue));
    UNMAP(image, pixels);

    int *shared = clSVMAlloc(e.context, 0, BYTES, 0), one = 1;
    CHECK(clEnqueueSVMMemFill(e.queue, shared, &one, sizeof one, BYTES, NO_EVENTS));
    CHECK(clEnqueueSVMMap(e.queue, CORRECT, CL_MAP_READ, shared, BYTES, NO_EVENTS));
    sum += shared[N - 1]; /* <-- here */
    CHECK(clFinish(e.queue));

    // The first map is still open.
    CHECK(clEnqueueSVMMap(e.queue, CL_FALSE, CL_MAP_READ, shared + 1, 4, NO_EVENTS));
    sum += shared[1];
    CHECK(clEnqueueSVMUnmap(e.queue, shared + 1, NO_EVENTS));
    CHECK(clEnqueueSVMUnmap(e.queue, shared, NO_EVENTS));
    CHECK(clFinish(e.queue));
    clSVMFree(e.context, shared);
    CHECK(clReleaseMemObject(image));
    return scene_close(CORRECT && sum != 2);
}
