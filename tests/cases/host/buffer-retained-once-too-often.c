// Two retains, and only two releases for three references.
// expect: leak
// message: buffer#1 (4 KiB) was created here and never released
#include "case.h"

int main(void)
{
    case_env e = case_open();
    cl_mem buffer = clCreateBuffer(e.context, CL_MEM_READ_WRITE, 4096, NULL, NULL); /* <-- here */
    for (int i = 0; i < 2; i++)
        CHECK(clRetainMemObject(buffer));
    for (int i = 0; i < 2; i++)
        CHECK(clReleaseMemObject(buffer));
    return case_close(&e, 0);
}
