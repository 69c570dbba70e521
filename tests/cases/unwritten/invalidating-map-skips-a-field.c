// The host writes every other int of an invalidating map.
// expect: uninitialized
// message: computed from in[1]
#include "in_and_out.h"

static const char *source =
    "__kernel void work(__global const int *in, __global int *out)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i] + 1; /* <-- here */\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "work");
    cl_mem in = cleared(&e), out = cleared(&e);
    cl_int err, *mapped = clEnqueueMapBuffer(e.queue, in, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, BYTES, 0,
                                             NULL, NULL, &err);
    CHECK(err);
    for (int i = 0; i < N; i += 2)
        mapped[i] = i;
    CHECK(clEnqueueUnmapMemObject(e.queue, in, mapped, 0, NULL, NULL));
    launch(&e, in, out);
    download(&e, out, BYTES);
    return close_with(&e, in, out);
}
