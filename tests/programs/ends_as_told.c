// Makes one failing OpenCL call, unless told "clean", and then ends as its argument says.
#include "case.h"
#include <signal.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "0";
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    if (strcmp(how, "clean") != 0)
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL); /* <-- here */
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    printf("done\n");
    return atoi(how);
}
