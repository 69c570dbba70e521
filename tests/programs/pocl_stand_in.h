// Makes a library an ICD: PoCL, with the changes that `alter` makes to its dispatch table.
// POCL_LIBRARY names PoCL's library.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

static cl_icd_dispatch *table;

static void alter(void);

static void *in_pocl(const char *name)
{
    void *library = dlopen(POCL_LIBRARY, RTLD_NOW);
    void *(*look_up)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    return look_up(name);
}

static cl_int get_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    clIcdGetPlatformIDsKHR_fn get = in_pocl("clIcdGetPlatformIDsKHR");
    if (!table) {
        cl_platform_id platform;
        get(1, &platform, NULL);
        table = *(cl_icd_dispatch **)platform;
        uintptr_t page = (uintptr_t)table & ~4095ul;
        mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
        alter();
    }
    return get(room, platforms, count);
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? get_platforms : in_pocl(name);
}
