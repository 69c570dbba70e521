// A driver with OpenGL and EGL sharing: PoCL, with stand-ins put into its dispatch table. A shared object
// is a plain one, and acquiring or releasing it is a marker.
#include "pocl_stand_in.h"

static cl_mem from_buffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int *err)
{
    return table->clCreateBuffer(context, flags, 4096, NULL, err);
}

static cl_mem from_texture(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                           cl_GLuint name, cl_int *err)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 32};
    return table->clCreateImage(context, flags, &format, &shape, NULL, err);
}

static cl_mem from_egl(cl_context context, CLeglDisplayKHR display, CLeglImageKHR image, cl_mem_flags flags,
                       const cl_egl_image_properties_khr *properties, cl_int *err)
{
    return from_texture(context, flags, 0, 0, 0, err);
}

static cl_int hand_over(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_uint waits,
                        const cl_event *wait_list, cl_event *event)
{
    return table->clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
}

static void alter(void)
{
    table->clCreateFromGLBuffer = from_buffer;
    table->clCreateFromGLTexture = from_texture;
    table->clCreateFromEGLImageKHR = from_egl;
    table->clEnqueueAcquireGLObjects = table->clEnqueueReleaseGLObjects = hand_over;
    table->clEnqueueAcquireEGLObjectsKHR = table->clEnqueueReleaseEGLObjectsKHR = hand_over;
}
