// The second release would take the reference that the buffer holds.
// expect: use-after-release
// message: only buffer#1 keeps it alive
// message: context#1 was released here
#include "case.h"

int main(void)
{
    case_env e = case_open();
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_WRITE, 64, NULL);
    CHECK(clReleaseCommandQueue(e.queue));
    CHECK(clReleaseContext(e.context));
    clReleaseContext(e.context); /* <-- here */
    CHECK(clReleaseMemObject(buffer));
    return 0;
}
