// A driver with OpenGL and EGL sharing: PoCL, with stand-ins put into its dispatch table. A shared object
// is a plain one, and acquiring or releasing it is a marker. POCL_LIBRARY names PoCL's library.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

static cl_icd_dispatch *table;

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

static void *in_pocl(const char *name)
{
    void *library = dlopen(POCL_LIBRARY, RTLD_NOW);
    void *(*look_up)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    return look_up(name);
}

static cl_int get_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    clIcdGetPlatformIDsKHR_fn get = in_pocl("clIcdGetPlatformIDsKHR");
    cl_platform_id platform;
    get(1, &platform, NULL);
    table = *(cl_icd_dispatch **)platform;
    uintptr_t page = (uintptr_t)table & ~4095ul;
    mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
    table->clCreateFromGLBuffer = from_buffer;
    table->clCreateFromGLTexture = from_texture;
    table->clCreateFromEGLImageKHR = from_egl;
    table->clEnqueueAcquireGLObjects = table->clEnqueueReleaseGLObjects = hand_over;
    table->clEnqueueAcquireEGLObjectsKHR = table->clEnqueueReleaseEGLObjectsKHR = hand_over;
    return get(room, platforms, count);
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? get_platforms : in_pocl(name);
}
