// One lane of a vector of ints passes INT_MAX. No scalar can overflow.
// expect: overflow
// message: a lane of the vectors' + does not fit an int
#include "../unwritten/in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    int2 sum = (int2)(in[i], INT_MAX);\n"
    "    sum += 1; /* <-- here */\n"
    "    out[i] = sum.y;\n"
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
