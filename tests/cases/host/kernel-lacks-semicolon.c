// The error belongs on the line of the string that holds the kernel.
// expect: build-error
// message: expected ';'
#include "case.h"

static const char *source =
    "kernel void clear(global int *v)\n"
    "{\n"
    "    v[0] = 0\n" /* <-- here */
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "clear");
    return case_close(&e, 0);
}
