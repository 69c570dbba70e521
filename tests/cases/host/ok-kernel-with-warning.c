// Correct: a compiler's warning is no fault.
// expect: none
#include "case.h"

static const char *source =
    "kernel void clear(global int *v)\n"
    "{\n"
    "    v[0] = 0.5;\n"
    "}\n";

int main(void)
{
    case_env e = case_open();
    case_build(&e, source, "clear");
    return case_close(&e, 0);
}
