// A driver whose compiler has faults: PoCL, which takes a line that starts with `//device` as code.
// And when it optimises, its `mul24` of 5 is one too high.
#include "pocl_stand_in.h"
#include <stdio.h>
#include <stdlib.h>

static cl_icd_dispatch pocl;

static cl_program create(cl_context context, cl_uint count, const char **strings, const size_t *lengths, cl_int *err)
{
    const char marker[] = "//device";
    char *text = lengths && lengths[0] ? strndup(strings[0], lengths[0]) : strdup(strings[0]);
    char *line = strstr(text, marker);
    for (char *next = line; next; next = strstr(next, marker))
        memset(next, ' ', strlen(marker));
    const char *parts[] = {"#ifdef OPTIMISES\n#undef mul24\n#define mul24(a, b) ((a) * (b) + ((a) == 5))\n#endif\n", text};
    cl_program program = strstr(text, "mul24") ? pocl.clCreateProgramWithSource(context, 2, parts, NULL, err)
        : pocl.clCreateProgramWithSource(context, count, line ? (const char **)&text : strings, lengths, err);
    free(text);
    return program;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void(CL_CALLBACK *notify)(cl_program, void *), void *data)
{
    char all[4096];
    options = options ? options : "";
    snprintf(all, sizeof all, "%s%s", options, strstr(options, "-cl-opt-disable") ? "" : " -DOPTIMISES");
    return pocl.clBuildProgram(program, count, devices, all, notify, data);
}

static void alter(void)
{
    pocl = *table;
    table->clCreateProgramWithSource = create;
    table->clBuildProgram = build;
}
