// Correct: a buffer is destroyed only after its commands, so its callback shows that an earlier write of an
// in-order queue has finished too.
// expect: none
// driver: pocl pocl7 intel (rusticl destroys the buffer only at the next wait)
#include "scene.h"

static sem_t destroyed;

static void CL_CALLBACK tell(cl_mem object, void *unused)
{
    sem_post(&destroyed);
}

int main(void)
{
    scene_open();
    sem_init(&destroyed, 0, 0);
    cl_mem later = case_buffer(&e, CL_MEM_READ_WRITE, BYTES, NULL);
    CHECK(clSetMemObjectDestructorCallback(later, tell, NULL));
    WRITE(e.queue, CL_FALSE, data, NO_EVENTS);
    CHECK(clEnqueueCopyBuffer(e.queue, buffer, later, 0, 0, BYTES, NO_EVENTS));
    CHECK(clReleaseMemObject(later));
    CHECK(clFlush(e.queue));
    sem_wait(&destroyed);
    data[5] = -1;
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return scene_close(result[5] != 5);
}
