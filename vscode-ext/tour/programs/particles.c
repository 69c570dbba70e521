// Runs particles.cl over a buffer of structs. With an argument, it first waits for that file to exist.
#include "setup.h"
#include <sys/prctl.h>
#include <unistd.h>

typedef struct {
    cl_float2 at;
    cl_float mass;
    cl_ulong tag;
} particle;

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setup cl = open_setup("particles.cl");
    puts("ready");
    fflush(stdout);
    while (argc > 1 && access(argv[1], F_OK))
        usleep(10000);
    static particle all[1000];
    for (int i = 0; i < 1000; i++)
        all[i] = (particle){{{i % 40, -0.f}}, i % 7, CL_ULONG_MAX - i};
    cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, sizeof all, all, NULL);
    cl_kernel kernel = clCreateKernel(cl.program, "drift", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    size_t global = 1008, local = 16;
    clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    clFinish(cl.queue);
    clReleaseKernel(kernel);
    clReleaseMemObject(buffer);
    close_setup(cl);
}
