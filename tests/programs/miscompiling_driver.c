// A driver whose compiler has a fault: PoCL, which takes a line that starts with `//device` as code.
#include "pocl_stand_in.h"
#include <stdlib.h>

static cl_icd_dispatch pocl;

static cl_program create(cl_context context, cl_uint count, const char **strings, const size_t *lengths, cl_int *err)
{
    const char marker[] = "//device";
    char *text = lengths && lengths[0] ? strndup(strings[0], lengths[0]) : strdup(strings[0]);
    char *line = strstr(text, marker);
    for (char *next = line; next; next = strstr(next, marker))
        memset(next, ' ', strlen(marker));
    cl_program program = pocl.clCreateProgramWithSource(context, count, line ? (const char **)&text : strings, lengths, err);
    free(text);
    return program;
}

static void alter(void)
{
    pocl = *table;
    table->clCreateProgramWithSource = create;
}
