// Correct: each retain has its release, and so has the creation.
// expect: none
#include "case.h"

int main(void)
{
    case_env e = case_open();
    cl_mem buffer = clCreateBuffer(e.context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    for (int i = 0; i < 2; i++)
        CHECK(clRetainMemObject(buffer));
    for (int i = 0; i < 3; i++)
        CHECK(clReleaseMemObject(buffer));
    return case_close(&e, 0);
}
