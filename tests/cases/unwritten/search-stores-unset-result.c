// No element matches, so the kernel stores a variable that it never set.
// expect: uninitialized
// message: the value written to out[0] comes from the private variable found
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    int found;\n"
    "    if (in[i] == 1000)\n"
    "        found = i;\n"
    "    out[i] = found; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = cleared(&e), out = cleared(&e);
    launch(&e, in, out);
    return close_with(&e, in, out);
}
