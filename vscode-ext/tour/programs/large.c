// Makes a buffer of 256 MiB with one NaN, and an image in colour. Then a failing call stops it.
#include "setup.h"
#include <math.h>

enum { SIDE = 8192, WIDTH = 96, HEIGHT = 64 };

int main(void)
{
    setup cl = open_setup("blur.cl");
    size_t bytes = sizeof(float) * SIDE * SIDE;
    float *values = malloc(bytes);
    for (int i = 0; i < SIDE * SIDE; i++)
        values[i] = (i % SIDE / 64) ^ (i / SIDE / 64);
    values[50000000] = NAN;
    clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, bytes, values, NULL);

    static cl_uchar4 pixels[HEIGHT][WIDTH];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            pixels[y][x] = (cl_uchar4){{x * 255 / WIDTH, y * 255 / HEIGHT, (x / 16 + y / 16) % 2 * 255, 255}};
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    clCreateImage(cl.context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, NULL);

    clCreateKernel(cl.program, "absent", NULL);
    close_setup(cl);
}
