// Correct: clEnqueueSVMFree's callback runs after the earlier write of an in-order queue has finished.
// expect: none
// needs: svm
#define CL_TARGET_OPENCL_VERSION 200
#include "scene.h"

static sem_t freed;

static void CL_CALLBACK tell(cl_command_queue queue, cl_uint count, void **pointers, void *unused)
{
    sem_post(&freed);
}

int main(void)
{
    scene_open();
    sem_init(&freed, 0, 0);
    void *shared = clSVMAlloc(e.context, CL_MEM_READ_WRITE, BYTES, 0);
    WRITE(e.queue, CL_FALSE, data, NO_EVENTS);
    CHECK(clEnqueueSVMFree(e.queue, 1, &shared, tell, NULL, NO_EVENTS));
    CHECK(clFlush(e.queue));
    sem_wait(&freed);
    data[5] = -1;
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    clSVMFree(e.context, shared);
    return scene_close(result[5] != 5);
}
