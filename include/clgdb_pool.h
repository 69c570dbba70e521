/* Lets a memory pool tell clgdb about the blocks that it hands out.
 *
 * Copy this file into your project. It is C89 and C++, and needs neither clgdb nor OpenCL's headers. Before
 * glibc 2.34, link with -ldl. Without clgdb, each call after the first only tests a variable. With CLGDB_DISABLE
 * defined, or on a system that clgdb does not run on, the call does nothing at all.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef CLGDB_POOL_H
#define CLGDB_POOL_H

#include <stddef.h>

#if defined(__linux__) && defined(__GNUC__) && !defined(CLGDB_DISABLE)

#include <dlfcn.h>

/* Call this whenever the pool hands out a block, new or reused. `block` is a buffer's cl_mem, or the start of an SVM
 * or USM allocation. Until the next call for that block, kernels may use only its first `size` bytes, and its old
 * contents count as unwritten. */
static __inline__ void clgdb_pool_allocated(const void *block, size_t size)
{
    static void *known;
    static int was_looked_up;
    union {
        void *address;
        void (*call)(const void *, size_t);
    } hook;

    /* A weak symbol would be cheaper still, but the linker makes it null in a program that is not PIE. */
    if (!__atomic_load_n(&was_looked_up, __ATOMIC_ACQUIRE)) {
        void *program = dlopen(NULL, RTLD_LAZY);
        if (program) {
            __atomic_store_n(&known, dlsym(program, "clgdb_pool_allocated_v1"), __ATOMIC_RELAXED);
            dlclose(program);
        }
        dlerror(); /* The program must not take the failed look-up for one of its own. */
        __atomic_store_n(&was_looked_up, 1, __ATOMIC_RELEASE);
    }
    hook.address = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (hook.address)
        hook.call(block, size);
}

#else

#define clgdb_pool_allocated(block, size) ((void)(block), (void)(size))

#endif
#endif
