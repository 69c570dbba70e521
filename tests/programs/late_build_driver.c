// A driver that builds in the background: PoCL, whose clBuildProgram returns at once if it has a callback.
#include "pocl_stand_in.h"
#include <pthread.h>
#include <unistd.h>

static cl_api_clBuildProgram build_now;
static struct {
    cl_program program;
    void (*notify)(cl_program, void *);
    void *data;
} job;

static void *work(void *unused)
{
    usleep(50000);
    build_now(job.program, 0, NULL, "", NULL, NULL);
    job.notify(job.program, job.data);
    return NULL;
}

static cl_int build_later(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                          void (*notify)(cl_program, void *), void *data)
{
    pthread_t thread;
    if (!notify)
        return build_now(program, count, devices, options, NULL, NULL);
    job.program = program, job.notify = notify, job.data = data;
    return pthread_create(&thread, NULL, work, NULL) || pthread_detach(thread) ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

static void alter(void)
{
    build_now = table->clBuildProgram;
    table->clBuildProgram = build_later;
}
