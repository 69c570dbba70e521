// A kernel copies an image of which only two rows are written, and the host reads only those.
// expect: none
// needs: images
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__read_only image2d_t in, __write_only image2d_t out)\n"
    "{\n"
    "    int2 at = (int2)(get_global_id(0) % 8, get_global_id(0) / 8);\n"
    "    write_imagef(out, at, read_imagef(in, at));\n"
    "}\n";

static cl_mem new_image(case_env *e)
{
    cl_int err;
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_mem image = clCreateImage(e->context, CL_MEM_READ_WRITE, &format, &shape, NULL, &err);
    CHECK(err);
    return image;
}

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = new_image(&e), out = new_image(&e);
    size_t origin[3] = {0}, rows[3] = {8, 2, 1};
    CHECK(clEnqueueWriteImage(e.queue, in, CL_TRUE, origin, rows, 0, 0, zeros, 0, NULL, NULL));
    launch(&e, in, out);
    CHECK(clEnqueueReadImage(e.queue, out, CL_TRUE, origin, rows, 0, 0, results, 0, NULL, NULL));
    return close_with(&e, in, out);
}
