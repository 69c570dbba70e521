// Faults that are no plain failing call. argv[1] chooses one.
#include "case.h"
#include <string.h>

static void long_log(case_env *e)
{
    enum { ERRORS = 16, NAME_LENGTH = 70000 };
    char *source = calloc(ERRORS, NAME_LENGTH + 100), *end = source;
    for (int i = 0; i < ERRORS; i++) {
        end += sprintf(end, "#error ");
        end = (char *)memset(end, 'x', NAME_LENGTH) + NAME_LENGTH;
        end += sprintf(end, " number %d\n", i);
    }
    e->program = clCreateProgramWithSource(e->context, 1, (const char **)&source, NULL, NULL);
    clBuildProgram(e->program, 0, NULL, "", NULL, NULL); // build
    free(source);
}

static void failed_event(case_env *e)
{
    cl_event gate = clCreateUserEvent(e->context, NULL);
    clSetUserEventStatus(gate, -1234);
    clWaitForEvents(1, &gate); // event
    clReleaseEvent(gate);
}

int main(int argc, char **argv)
{
    case_env e = case_open();
    if (!strcmp(argv[1], "build"))
        long_log(&e);
    if (!strcmp(argv[1], "event"))
        failed_event(&e);
    if (!strcmp(argv[1], "leak"))
        clCreateBuffer(e.context, 0, 64, NULL, NULL); // leak
    return case_close(&e, argc != 2);
}
