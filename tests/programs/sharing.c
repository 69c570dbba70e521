// Uses objects that are shared with OpenGL and EGL, and makes the mistake that its argument names.
#include "scene.h"
#include <CL/cl_egl.h>
#include <CL/cl_gl.h>

#define MAKES(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv)
{
    scene_open();
    scene_build();
    size_t zero[3] = {0}, region[3] = {32, 32, 1};
    cl_mem shared[] = {clCreateFromGLBuffer(e.context, CL_MEM_READ_WRITE, 1, NULL),
                       clCreateFromGLTexture(e.context, CL_MEM_READ_WRITE, 0x0DE1, 0, 1, NULL)};
    cl_mem egl = clCreateFromEGLImageKHR(e.context, NULL, NULL, CL_MEM_READ_WRITE, NULL, NULL);
    cl_mem part = clCreateSubBuffer(shared[0], 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 128}, NULL);
    SET(0, shared[0]);
    if (MAKES("kernel"))
        LAUNCH(e.queue, NO_EVENTS); // <-- kernel
    if (MAKES("sub-buffer"))
        CHECK(clEnqueueCopyBuffer(e.queue, buffer, part, 0, 0, 128, NO_EVENTS)); // <-- sub-buffer
    if (MAKES("unacquired"))
        CHECK(clEnqueueReleaseGLObjects(e.queue, 1, shared, NO_EVENTS)); // <-- unacquired
    CHECK(clReleaseMemObject(part));

    CHECK(clEnqueueAcquireGLObjects(e.queue, 2, shared, NO_EVENTS));
    if (MAKES("twice")) {
        CHECK(clEnqueueAcquireGLObjects(e.queue, 1, shared, NO_EVENTS)); // <-- twice
        CHECK(clEnqueueReleaseGLObjects(e.queue, 1, shared, NO_EVENTS));
    }
    if (!MAKES("egl"))
        CHECK(clEnqueueAcquireEGLObjectsKHR(e.queue, 1, &egl, NO_EVENTS));
    LAUNCH(e.queue, NO_EVENTS);
    CHECK(clEnqueueCopyImage(e.queue, shared[1], egl, zero, zero, region, NO_EVENTS)); // <-- egl
    if (!MAKES("egl"))
        CHECK(clEnqueueReleaseEGLObjectsKHR(e.queue, 1, &egl, NO_EVENTS));
    CHECK(clEnqueueReleaseGLObjects(e.queue, MAKES("kept") ? 1 : 2, shared, NO_EVENTS));
    if (MAKES("late"))
        CHECK(clEnqueueReadImage(e.queue, shared[1], CL_TRUE, zero, region, 0, 0, result, NO_EVENTS)); // <-- late

    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(shared[0]));
    CHECK(clReleaseMemObject(shared[1])); // <-- kept
    CHECK(clReleaseMemObject(egl));
    return scene_close(0);
}
