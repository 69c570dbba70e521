// The input is never uploaded, and the kernel only moves it.
// expect: uninitialized
// message: error: the value written to out[0] comes from in[63]
// message: the host reads such a copy here
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[63 - i]; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = fresh(&e), out = cleared(&e);
    launch(&e, in, out);
    download(&e, out, BYTES);
    return close_with(&e, in, out);
}
