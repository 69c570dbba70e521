// Half of a tile is loaded. All of it goes to a buffer, and by a copy to the host.
// expect: uninitialized
// message: comes from tile[8]
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    __local int tile[16];\n"
    "    if (i % 16 < 8)\n"
    "        tile[i % 16] = in[i];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[i] = tile[i % 16]; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = cleared(&e), out = fresh(&e);
    launch(&e, in, out);
    CHECK(clEnqueueCopyBuffer(e.queue, out, in, 0, 0, BYTES, 0, NULL, NULL));
    download(&e, in, BYTES);
    return close_with(&e, in, out);
}
