// For dap.mjs: a kernel to step in groups of the first argument's size, over a buffer of 256 MiB.
#include "case.h"

static const char *SOURCE =
    "kernel void smooth(global float *data, int turns) {\n"
    "    local float tile[1024];\n"
    "    int id = get_local_id(0);\n"
    "    float sum = data[get_global_id(0)];\n"
    "    for (int turn = 0; turn < turns; turn++) {\n"
    "        tile[id] = sum;\n" // kernel
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        sum += tile[get_local_size(0) - 1 - id];\n"
    "        sum *= 0.5f;\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    data[get_global_id(0)] = sum;\n"
    "}\n";

int main(int argc, char **argv)
{
    size_t count = 64 << 20, global = 4096, local = atoi(argv[1]);
    int turns = 20;
    float *numbers = malloc(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = i % 1000;
    case_env e = case_open();
    case_build(&e, SOURCE, "smooth");
    cl_mem data = case_buffer(&e, CL_MEM_READ_WRITE, count * sizeof *numbers, numbers);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof data, &data));
    CHECK(clSetKernelArg(e.kernel, 1, sizeof turns, &turns));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &global, &local, 0, NULL, NULL)); // host
    CHECK(clReleaseMemObject(data));
    return case_close(&e, 0);
}
