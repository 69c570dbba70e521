// Sharpens rows of scores three times, and checks each time that their probabilities add up.
#include "setup.h"

enum { ROWS = 512, COLUMNS = 8, COUNT = ROWS * COLUMNS };

int main(void)
{
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i * 7 % 11 - 5;
    values[2403] = 12;

    setup cl = open_setup(__FILE__ "l"); // softmax.cl, beside this file
    cl_kernel sharpen = clCreateKernel(cl.program, "sharpen", NULL);
    cl_kernel softmax = clCreateKernel(cl.program, "softmax", NULL);
    cl_mem scores = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_mem chances = clCreateBuffer(cl.context, CL_MEM_WRITE_ONLY, sizeof values, NULL, NULL);
    float temperature = 0.5f;
    clSetKernelArg(sharpen, 0, sizeof scores, &scores);
    clSetKernelArg(sharpen, 1, sizeof temperature, &temperature);
    clSetKernelArg(softmax, 0, sizeof scores, &scores);
    clSetKernelArg(softmax, 1, sizeof chances, &chances);
    clSetKernelArg(softmax, 2, COLUMNS * sizeof(float), NULL);

    for (int round = 1; round <= 3; round++) {
        size_t count = COUNT, columns = COLUMNS;
        clEnqueueNDRangeKernel(cl.queue, sharpen, 1, NULL, &count, NULL, 0, NULL, NULL);
        clEnqueueNDRangeKernel(cl.queue, softmax, 1, NULL, &count, &columns, 0, NULL, NULL);
        clEnqueueReadBuffer(cl.queue, chances, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
        double total = 0;
        for (int i = 0; i < COUNT; i++)
            total += values[i];
        printf("round %d: a row adds up to %.3f\n", round, total / ROWS);
    }

    clReleaseMemObject(scores);
    clReleaseMemObject(chances);
    clReleaseKernel(sharpen);
    clReleaseKernel(softmax);
    close_setup(cl);
    return 0;
}
