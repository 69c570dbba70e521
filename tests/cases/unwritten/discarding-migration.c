// A migration has discarded the input's contents.
// expect: uninitialized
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
    cl_mem_migration_flags how = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    CHECK(clEnqueueMigrateMemObjects(e.queue, 1, &in, how, 0, NULL, NULL));
    launch(&e, in, out);
    download(&e, out, BYTES);
    return close_with(&e, in, out);
}
