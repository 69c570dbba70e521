// The kernel copies an unwritten half too, which the host does not read.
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
    CHECK(clEnqueueWriteBuffer(e.queue, in, CL_TRUE, 0, BYTES / 2, zeros, 0, NULL, NULL));
    launch(&e, in, out);
    download(&e, out, BYTES / 2);
    return close_with(&e, in, out);
}
