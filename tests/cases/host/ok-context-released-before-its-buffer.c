// Correct: a context may be released first, since its buffer keeps it alive.
// expect: none
#include "case.h"

int main(void)
{
    case_env e = case_open();
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, 64, NULL);
    CHECK(clReleaseCommandQueue(e.queue));
    CHECK(clReleaseContext(e.context));
    CHECK(clReleaseMemObject(buffer));
    return 0;
}
