// The host fills what the kernel has copied, without waiting in between.
// expect: none
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i];\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = fresh(&e), out = cleared(&e);
    launch(&e, in, out);
    CHECK(clEnqueueFillBuffer(e.queue, out, zeros, sizeof *zeros, 0, BYTES, 0, NULL, NULL));
    download(&e, out, BYTES);
    return close_with(&e, in, out);
}
