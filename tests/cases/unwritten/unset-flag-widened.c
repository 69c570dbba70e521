// A bool that only odd work-items set is stored as an int.
// expect: uninitialized
// message: comes from the private variable is_odd
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    bool is_odd;\n"
    "    if (i % 2)\n"
    "        is_odd = true;\n"
    "    out[i] = is_odd; /* <-- here */\n"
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
