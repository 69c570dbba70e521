// Half of the input is uploaded. The rest could be padding, so the finding is a warning.
// expect: uninitialized
// message: warning: the value written to out[32] comes from in[32]
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i]; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = fresh(&e), out = cleared(&e);
    CHECK(clEnqueueWriteBuffer(e.queue, in, CL_TRUE, 0, BYTES / 2, zeros, 0, NULL, NULL));
    launch(&e, in, out);
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_FALSE, 0, BYTES, results, 0, NULL, NULL));
    return close_with(&e, in, out);
}
