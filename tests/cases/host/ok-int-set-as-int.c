// Correct: the count is an int on both sides.
// expect: none
#include "case.h"

int main(void)
{
    case_env e = case_open();
    case_build(&e, "kernel void count(int n) {}", "count");
    cl_int n = 100;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof n, &n));
    return case_close(&e, 0);
}
