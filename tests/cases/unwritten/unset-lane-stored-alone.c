// The fourth lane is never set, and is the one that the kernel returns.
// expect: uninitialized
// message: error: the value written to out[0] comes from the private variable v
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    int4 v;\n"
    "    v.xyz = in[i];\n"
    "    int depth = v.w;\n"
    "    out[i] = depth; /* <-- here */\n"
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
