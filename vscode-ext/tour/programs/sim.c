// Rewrites all of a 64x64 buffer twice. Its first element stays a NaN.
#include "setup.h"
#include <math.h>

int main(void)
{
    setup cl = open_setup("sim.cl");
    static float values[64 * 64] = {[0] = NAN, [70] = NAN};
    cl_mem out = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_kernel kernel = clCreateKernel(cl.program, "sim", NULL);
    clSetKernelArg(kernel, 0, sizeof out, &out);
    size_t global[] = {64, 64}, local[] = {16, 16};
    for (int turn = 0; turn < 2; turn++) {
        clEnqueueNDRangeKernel(cl.queue, kernel, 2, NULL, global, local, 0, NULL, NULL);
        clFinish(cl.queue);
    }
    clReleaseKernel(kernel);
    clReleaseMemObject(out);
    close_setup(cl);
}
