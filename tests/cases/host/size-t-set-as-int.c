// The count is a size_t on the host and an int in the kernel.
// expect: arg-mismatch
// message: argument 0 (n) of kernel count is int (4 bytes), but arg_size is 8
// message: pass a cl_int
#include "case.h"

int main(void)
{
    case_env e = case_open();
    case_build(&e, "kernel void count(int n) {}", "count");
    size_t n = 100;
    CHECK(clSetKernelArg(e.kernel, 0, sizeof n, &n)); /* <-- here */
    return case_close(&e, 0);
}
