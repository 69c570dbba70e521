// Blurs a chequered picture. Its first launch fails, and it falls back on a smaller work-group.
#include "setup.h"

enum { WIDTH = 64, HEIGHT = 40 };

static cl_int launch(cl_command_queue queue, cl_kernel kernel, size_t side)
{
    size_t global[] = {WIDTH, HEIGHT}, local[] = {side, side};
    clSetKernelArg(kernel, 2, (side + 2) * (side + 2) * sizeof(float), NULL);
    cl_int status = clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL);
    return status;
}

int main(void)
{
    static float picture[HEIGHT][WIDTH], blurred[HEIGHT][WIDTH];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            picture[y][x] = (x / 4 + y / 4) % 2 * 9;

    setup cl = open_setup(__FILE__ "l"); // blur.cl, beside this file
    cl_kernel kernel = clCreateKernel(cl.program, "blur", NULL);
    cl_mem input = clCreateBuffer(cl.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof picture, picture, NULL);
    cl_mem output = clCreateBuffer(cl.context, CL_MEM_WRITE_ONLY | CL_MEM_COPY_HOST_PTR, sizeof blurred, blurred, NULL);
    clSetKernelArg(kernel, 0, sizeof input, &input);
    clSetKernelArg(kernel, 1, sizeof output, &output);

    if (launch(cl.queue, kernel, 16) != CL_SUCCESS)
        require(launch(cl.queue, kernel, 8), "launch");
    require(clEnqueueReadBuffer(cl.queue, output, CL_TRUE, 0, sizeof blurred, blurred, 0, NULL, NULL), "read");
    printf("the pixel at 3,3 went from %g to %g\n", picture[3][3], blurred[3][3]);

    clReleaseMemObject(input);
    clReleaseMemObject(output);
    clReleaseKernel(kernel);
    close_setup(cl);
    return 0;
}
