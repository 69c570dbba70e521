// A kernel that lives in a string literal of the host's source.
#include "case.h"

static const char *source =
    "int square(int x)\n"
    "{\n"
    "    return x * x;\n"                               // @square
    "}\n"
    "kernel void squares(global int *out)\n"
    "{\n"
    "    int id = get_global_id(0);\n"                  // @squares
    "    out[id] = square(id);\n"                       // @squares-store
    "}\n";

int main(void)
{
    size_t count = 16, group = 4;
    cl_int values[16];
    case_env env = case_open();
    case_build(&env, source, "squares");
    cl_mem out = case_buffer(&env, CL_MEM_WRITE_ONLY, sizeof values, NULL);
    CHECK(clSetKernelArg(env.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(env.queue, env.kernel, 1, NULL, &count, &group, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(env.queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL)); // @read
    int wrong = 0;
    for (int i = 0; i < 16; i++)
        wrong += values[i] != i * i;
    CHECK(clReleaseMemObject(out));
    return case_close(&env, wrong);
}
