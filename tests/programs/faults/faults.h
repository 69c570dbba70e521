// For programs that make many faults in a row. A line that ends in `// KIND: TEXT` must give a finding
// of that kind, or a note for `note`, with TEXT in it. Every other line must give none.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"
#include <string.h>

#define NO_EVENTS 0, NULL, NULL
#define XYZ(...) ((size_t[3]){__VA_ARGS__})

// Stops the program unless a call gives this code.
#define GIVES(code, call) case_check((call) == (code) ? CL_SUCCESS : 1, #call, __FILE__, __LINE__)

static cl_int err;
static cl_image_format rgba = {CL_RGBA, CL_UNORM_INT8};

static inline cl_mem plane(case_env *e, cl_mem_flags flags, cl_image_format *format, size_t width, size_t height)
{
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, width, height};
    cl_mem image = clCreateImage(e->context, flags, format, &desc, NULL, &err);
    CHECK(err);
    return image;
}

static inline cl_program from_source(case_env *e, const char *source)
{
    cl_program program = clCreateProgramWithSource(e->context, 1, &source, NULL, &err);
    CHECK(err);
    return program;
}
