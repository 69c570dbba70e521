// The source goes back to the system. The driver may crash on it, after the finding.
// expect: host-pointer
// message: was freed
#include "scene.h"

#include <sys/mman.h>

int main(void)
{
    scene_open();
    int *source = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_event gate = new_gate();
    WRITE(e.queue, CL_FALSE, source, AFTER(gate)); /* <-- here */
    if (!CORRECT)
        munmap(source, BYTES);
    open_gate(gate);
    CHECK(clFinish(e.queue));
    if (CORRECT)
        munmap(source, BYTES);
    return scene_close(0);
}
