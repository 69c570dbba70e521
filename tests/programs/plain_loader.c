// An ICD loader that ignores layers, as the CUDA toolkit's does. It serves the one driver named by
// DRIVER. ENTRY_POINTS is a list of FORWARD(name, slot).
#include <dlfcn.h>
#include <stddef.h>

__attribute__((used)) static void **table;

int clGetPlatformIDs(unsigned room, void ****platforms, unsigned *count)
{
    void *(*address_of)(const char *) = dlsym(dlopen(DRIVER, RTLD_NOW), "clGetExtensionFunctionAddress");
    __typeof__(clGetPlatformIDs) *list = address_of("clIcdGetPlatformIDsKHR");
    void ***platform;
    list(1, &platform, NULL);
    table = *platform;
    return list(room, platforms, count);
}

#define FORWARD(name, slot)                                                                               \
    __asm__(".text; .globl " #name "; .type " #name ", @function; " #name ":"                             \
            "mov table(%rip), %rax; jmp *8*" #slot "(%rax)");

ENTRY_POINTS
