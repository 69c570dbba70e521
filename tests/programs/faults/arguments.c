// Gives each kind of parameter what it does not take, and then what it does.
#include "faults.h"

static const char *source =
    "typedef struct { char tag; double weight; } item;\n"
    "typedef float real;\n"
    "kernel void every(global int *out, real gain, float3 place, item it, local int *room,\n"
    "                read_only image2d_t picture, sampler_t sampler, ulong big) {}\n";

int main(void)
{
    case_env e = case_open(), other = case_open();
    case_build(&e, source, "every");
    cl_kernel k = e.kernel;
    int numbers[16] = {0};
    cl_mem buffer = case_buffer(&e, 0, 64, numbers), foreign = case_buffer(&other, 0, 64, numbers), none = NULL;
    cl_mem image = plane(&e, 0, &rgba, 4, 4), target = plane(&e, CL_MEM_WRITE_ONLY, &rgba, 4, 4);
    cl_mem line = clCreateImage(e.context, 0, &rgba, &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D, 4}, NULL, &err);
    cl_sampler sampler = clCreateSampler(e.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &err);

    GIVES(CL_INVALID_ARG_SIZE, clSetKernelArg(k, 0, sizeof numbers, numbers)); // arg-mismatch: argument 0 (out) of kernel every is global int *, but arg_size is 64
    GIVES(CL_INVALID_ARG_SIZE, clSetKernelArg(k, 0, 256, NULL)); // arg-mismatch: is for a pointer to local memory
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 0, sizeof image, &image)); // arg-mismatch: it is given image#1
    clSetKernelArg(k, 0, sizeof foreign, &foreign); // arg-mismatch: buffer#2 belongs to context#2, and the kernel to context#1
    CHECK(clSetKernelArg(k, 0, sizeof buffer, &buffer));

    clSetKernelArg(k, 1, sizeof(double), &(double){1}); // arg-mismatch: real (4 bytes), but arg_size is 8
    clSetKernelArg(k, 1, sizeof buffer, &buffer); // arg-mismatch: it is given buffer#1
    GIVES(CL_INVALID_ARG_VALUE, clSetKernelArg(k, 1, 256, NULL)); // arg-mismatch: arg_value is NULL
    GIVES(CL_INVALID_ARG_VALUE, clSetKernelArg(k, 1, 4, (void *)42)); // arg-mismatch: arg_value is the number 42
    CHECK(clSetKernelArg(k, 1, sizeof(float), &(float){1}));

    clSetKernelArg(k, 2, 3 * sizeof(float), numbers); // arg-mismatch: three lanes take the room of four
    CHECK(clSetKernelArg(k, 2, sizeof(cl_float3), numbers));
    clSetKernelArg(k, 3, 9, numbers); // arg-mismatch: 1     7  (padding)
    CHECK(clSetKernelArg(k, 3, 16, numbers));

    clSetKernelArg(k, 4, sizeof buffer, &buffer); // arg-mismatch: local memory takes its size
    clSetKernelArg(k, 4, 0, NULL); // arg-mismatch: arg_size is 0
    CHECK(clSetKernelArg(k, 4, 64, NULL));

    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 5, sizeof buffer, &buffer)); // arg-mismatch: it is given buffer#1
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(k, 5, sizeof none, &none)); // arg-mismatch: it is given NULL
    clSetKernelArg(k, 5, sizeof line, &line); // arg-mismatch: image#3 is a 1D image
    clSetKernelArg(k, 5, sizeof target, &target); // arg-mismatch: was created with CL_MEM_WRITE_ONLY
    CHECK(clSetKernelArg(k, 5, sizeof image, &image));

    GIVES(CL_INVALID_SAMPLER, clSetKernelArg(k, 6, sizeof image, &image)); // arg-mismatch: kernel every is declared here
    CHECK(clSetKernelArg(k, 6, sizeof sampler, &sampler));

    clSetKernelArg(k, 7, sizeof buffer, &buffer); // arg-mismatch: is ulong (8 bytes), but it is given buffer#1
    CHECK(clSetKernelArg(k, 7, 8, &(cl_ulong){(size_t)numbers}));
    puts("done");
}
