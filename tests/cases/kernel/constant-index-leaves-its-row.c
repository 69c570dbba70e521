// A constant index runs from one row of a local matrix into the next. Clang before 19 hides that.
// expect: out-of-bounds
// options: --clang clang-22
// message: past the end of tile[1] (4 elements)
#include "case.h"

static const char *source =
    "__kernel void corner(__global int *out)\n"
    "{\n"
    "    __local int tile[3][4];\n"
    "    tile[1][5] = 1; /* <-- here */\n"
    "    *out = 0;\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "corner");
    cl_mem out = case_buffer(&e, CL_MEM_WRITE_ONLY, sizeof(cl_int), NULL);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueTask(e.queue, e.kernel, 0, NULL, NULL));
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
