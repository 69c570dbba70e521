// Pinned memory gets no copy, so a write to it shows only at the unmap.
// expect: mapping
#include "scene.h"

int main(void)
{
    scene_open();
    cl_mem pinned = case_buffer(&e, CL_MEM_ALLOC_HOST_PTR, BYTES, data);
    int *view = MAP(pinned, CORRECT ? CL_MAP_WRITE : CL_MAP_READ, 0, BYTES);
    view[100] = -1;
    UNMAP(pinned, view); /* <-- here */
    CHECK(clReleaseMemObject(pinned));
    return scene_close(0);
}
