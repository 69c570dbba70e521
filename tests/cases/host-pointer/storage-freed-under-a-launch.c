// The buffer is released and its array freed, while a launch may still read it.
// expect: host-pointer
// message: the CL_MEM_USE_HOST_PTR memory of buffer#2 was freed before the program knew
#include "scene.h"

int main(void)
{
    scene_open();
    scene_build();
    int *array = calloc(N, sizeof *array);
    cl_mem input = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, BYTES, array, &err);
    CHECK(err);
    SET(1, input);
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    CHECK(clReleaseMemObject(input));
    if (CORRECT)
        READ(e.queue, CL_TRUE, result, NO_EVENTS);
    free(array);
    return scene_close(0);
}
