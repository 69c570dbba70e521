// Makes one failing call, after what argv[1] says: fork, exec, wait (for a debugger to attach), or nothing.
#include "case.h"
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int go;

int main(int argc, char **argv)
{
    const char *chosen = argc > 1 ? argv[1] : "";
    case_env e = case_open();
    int numbers[4] = {1, 2, 3, 4}, status = 0;
    cl_mem buffer = case_buffer(&e, CL_MEM_READ_ONLY, sizeof numbers, numbers); // made
    if (!strcmp(chosen, "exec"))
        execl(argv[0], argv[0], (char *)NULL);
    if (!strcmp(chosen, "fork")) {
        if (fork() == 0)
            _exit(clRetainMemObject(NULL) != CL_INVALID_MEM_OBJECT);
        wait(&status);
    }
    if (!strcmp(chosen, "wait")) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        printf("%d\n", (int)getpid());
        fflush(stdout);
        while (!go)
            usleep(1000);
    }
    cl_int code = clEnqueueReadBuffer(e.queue, buffer, CL_TRUE, 16, 16, numbers, 0, NULL, NULL); // fails
    clReleaseMemObject(buffer);                                                                  // after
    return case_close(&e, status != 0 || code != CL_INVALID_VALUE);
}
