// A buffer for a constant parameter is larger than the device's limit.
// expect: arg-mismatch
// driver: pocl pocl7 intel (rusticl's limit is that of any buffer)
// message: CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE is
#include "scene.h"

int main(void)
{
    scene_open();
    case_build(&e, "kernel void first(constant int *table, global int *out) { *out = *table; }", "first");
    cl_ulong limit;
    CHECK(clGetDeviceInfo(e.device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, sizeof limit, &limit, NULL));
    cl_mem table = case_buffer(&e, CL_MEM_READ_ONLY, limit + !CORRECT, NULL);
    SET(0, table); /* <-- here */
    CHECK(clReleaseMemObject(table));
    return scene_close(0);
}
