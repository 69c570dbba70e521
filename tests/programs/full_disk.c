// Preloaded, it makes the folder FULL_FOLDER a disk on which no file can grow past FULL_ROOM bytes.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int descriptor, const void *bytes, size_t count)
{
    const char *folder = getenv("FULL_FOLDER");
    char link[32], path[4096] = "";
    struct stat facts;
    sprintf(link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, folder) == path && !fstat(descriptor, &facts)) {
        long room = atol(getenv("FULL_ROOM")) - facts.st_size;
        if (room <= 0)
            return errno = ENOSPC, -1;
        count = count < (size_t)room ? count : (size_t)room;
    }
    return syscall(SYS_write, descriptor, bytes, count);
}
