// The fourth lane is never set, and the kernel stores the lanes in several steps.
// expect: none
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    int4 v;\n"
    "    v.xyz = in[i];\n"
    "    if (i < 16)\n"
    "        vstore2(v.xy, 2 * i, out), out[4 * i + 2] = v.z + 1, out[4 * i + 3] = v.w;\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = cleared(&e), out = cleared(&e);
    launch(&e, in, out);
    download(&e, out, BYTES);
    return close_with(&e, in, out);
}
