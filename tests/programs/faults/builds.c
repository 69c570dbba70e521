// Builds that fail. Each finding belongs on the kernel's line where there is one.
#include "faults.h"

static const char *misspelt =
    "kernel void a(global int *v)\n"
    "{\n"
    "    v[0] = lenght;\n" // build-error: use of undeclared identifier 'lenght'
    "}\n";

static const char *too_new =
    "kernel void b(global atomic_int *v)\n" // build-error: the source compiles with -cl-std=CL3.0, but the options have -cl-std=CL1.2
    "{\n"
    "    atomic_store(v, 1);\n"
    "}\n";

static const char *beyond_the_device =
    "kernel void c(global int *v)\n"
    "{\n"
    "    v[0] = work_group_reduce_add(1);\n" // build-error: the source compiles with -cl-std=CL2.0, but the device supports only
    "}\n";

static const char *unresolved =
    "int helper(int x);\n"
    "kernel void d(global int *v)\n"
    "{\n"
    "    v[0] = helper(1);\n" // build-error: `helper` is not defined anywhere
    "}\n";

static const char *unlinked =
    "int thrice(int x);\n"
    "kernel void d(global int *v) { v[0] = thrice(1); }\n"; // build-error: `thrice` is not defined anywhere

static const char *header =
    "#define ONE 1\n"
    "int broken(void) { return ONE +; }\n"; // build-error: failed to compile: expected expression

static const char *with_callback =
    "kernel void e(void)\n"
    "{\n"
    "    int;;) \n" // build-error: failed to build
    "}\n";

static int callbacks;

static void built(cl_program program, void *data) { callbacks++; }

static cl_int build(case_env *e, const char *source, const char *options)
{
    return clBuildProgram(from_source(e, source), 0, NULL, options, NULL, NULL);
}

int main(void)
{
    case_env e = case_open();
    const char *fine = "int twice(int x) { return 2 * x; }\n", *name = "broken.h";
    GIVES(CL_BUILD_PROGRAM_FAILURE, build(&e, misspelt, ""));
    GIVES(CL_BUILD_PROGRAM_FAILURE, build(&e, too_new, "-cl-std=CL1.2"));
    GIVES(CL_BUILD_PROGRAM_FAILURE, build(&e, beyond_the_device, "-cl-std=CL3.0"));
    GIVES(CL_BUILD_PROGRAM_FAILURE, build(&e, unresolved, ""));
    clBuildProgram(from_source(&e, fine), 0, NULL, "-cl-std=CL9.9", NULL, NULL); // build-error: the device does not support -cl-std=CL9.9
    clBuildProgram(from_source(&e, fine), 0, NULL, "-cl-nonsense", NULL, NULL); // build-error: does not take the options `-cl-nonsense`

    cl_program included = from_source(&e, header), including = from_source(&e, "#include \"broken.h\"\n");
    clCompileProgram(including, 0, NULL, "", 1, &included, &name, NULL, NULL);

    clBuildProgram(from_source(&e, with_callback), 0, NULL, "", built, NULL);
    GIVES(1, callbacks);

    cl_program twins[] = {from_source(&e, fine), from_source(&e, fine)};
    for (int i = 0; i < 2; i++)
        CHECK(clCompileProgram(twins[i], 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    clLinkProgram(e.context, 0, NULL, "", 2, twins, NULL, NULL, &err); // build-error: twice

    cl_program caller = from_source(&e, unlinked);
    CHECK(clCompileProgram(caller, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    clLinkProgram(e.context, 0, NULL, "", 1, &caller, built, NULL, &err);
    GIVES(2, callbacks);
    puts("done");
}
