// Under a filter of system calls, as in a container, a download gets no watchpoints. That is said.
// expect: none
// message: clgdb: the host's early use of downloads was not checked; nothing else was found
// message: the host's own use of unfinished downloads is not checked
#include "scene.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

int main(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {1, &allow};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return 2;
    scene_open();
    READ(e.queue, CL_FALSE, result, NO_EVENTS);
    CHECK(clFinish(e.queue));
    return scene_close(result[1] != 1);
}
