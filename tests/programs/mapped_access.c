// mapped_access buffer|image r|w INDEX [handler|crash|forget]: maps 100 ints or 128 pixels, and writes one.
// With `handler`, the program has a SIGSEGV handler of its own, and needs it while the memory is mapped.
#include "scene.h"
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

static volatile int *lazy;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    if (info->si_addr != lazy)
        _exit(9);
    mprotect((void *)lazy, 4096, PROT_READ | PROT_WRITE);
}

static int *map_image(cl_mem image, cl_map_flags flags)
{
    size_t zero[3] = {0}, region[3] = {32, 4, 1}, pitch;
    return clEnqueueMapImage(e.queue, image, CL_TRUE, flags, zero, region, &pitch, NULL, NO_EVENTS, NULL);
}

int main(int argc, char **argv)
{
    scene_open();
    const char *extra = argc > 4 ? argv[4] : "";
    struct sigaction own = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, present;
    if (strcmp(extra, "handler") == 0) {
        lazy = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        sigaction(SIGSEGV, &own, NULL);
    }
    cl_mem image = new_image(), object = argv[1][0] == 'i' ? image : buffer;
    cl_map_flags flags = argv[2][0] == 'r' ? CL_MAP_READ : CL_MAP_WRITE;
    int *view = object == image ? map_image(image, flags) : MAP(buffer, flags, 0, 400); // <-- map
    sigaction(SIGSEGV, NULL, &present);
    printf("aligned %d, own handler %d\n", (uintptr_t)view % 128 == 0, present.sa_sigaction == on_fault);
    if (lazy)
        *lazy = 1;
    if (strcmp(extra, "crash") == 0)
        *(volatile int *)8 = 1;
    if (strcmp(extra, "forget") == 0)
        return 0;
    int index = atoi(argv[3]);
    view[index] = -1; // <-- write
    UNMAP(object, view); // <-- unmap

    size_t zero[3] = {0}, whole[3] = {32, 32, 1};
    if (object == image)
        CHECK(clEnqueueReadImage(e.queue, image, CL_TRUE, zero, whole, 0, 0, result, NO_EVENTS));
    else
        READ(e.queue, CL_TRUE, result, NO_EVENTS);
    printf("element 5 is %d, element 6 is %d\n", result[5], result[6]);
    CHECK(clReleaseMemObject(image));
    return scene_close(0);
}
