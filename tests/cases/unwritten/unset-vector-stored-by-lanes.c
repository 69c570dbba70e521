// A search that finds nothing leaves its result unset, which is then stored lane by lane.
// expect: uninitialized
// message: comes from the private variable best
#include "in_and_out.h"

#ifdef CORRECT
#define START " = -1"
#else
#define START ""
#endif

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    int2 best" START ";\n"
    "    if (in[i] > 5)\n"
    "        best = (int2)(i, in[i]);\n"
    "    if (i % 2 == 0) { out[i] = best.x; out[i + 1] = best.y; } /* <-- here */\n"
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
