// Reverses rows of numbers. It has two bugs on purpose: a race in the kernel, and a buffer that is never released.
#include "setup.h"

enum { COLUMNS = 16, COUNT = 4 * COLUMNS };

int main(void)
{
    int numbers[COUNT];
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;

    setup cl = open_setup(__FILE__ "l"); // reverse.cl, beside this file
    cl_kernel kernel = clCreateKernel(cl.program, "reverse", NULL);
    cl_mem values = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    clSetKernelArg(kernel, 0, sizeof values, &values);
    clSetKernelArg(kernel, 1, COLUMNS * sizeof(int), NULL);

    size_t global = COUNT, local = COLUMNS;
    require(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), "launch");
    require(clEnqueueReadBuffer(cl.queue, values, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL), "read");

    clReleaseKernel(kernel);
    close_setup(cl);
    return 0;
}
