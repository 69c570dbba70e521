// Calls that some drivers let pass. It prints each one that does not give the specification's code.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"

#define EXPECT(code, expected) \
    if ((code) != (expected))  \
    fprintf(stderr, "line %d: %d, not %s\n", __LINE__, (code), #expected)

static cl_int link_two(case_env *env, const char *first, const char *second)
{
    const char *texts[] = {first, second};
    cl_program parts[2];
    cl_int code;
    for (int at = 0; at < 2; at++) {
        parts[at] = clCreateProgramWithSource(env->context, 1, &texts[at], NULL, NULL);
        CHECK(clCompileProgram(parts[at], 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    }
    clLinkProgram(env->context, 0, NULL, "", 2, parts, NULL, NULL, &code);
    return code;
}

int main(void)
{
    case_env env = case_open();
    cl_int code;
    char name[16];
    cl_device_id device;
    EXPECT(clGetDeviceIDs(NULL, (cl_device_type)-1, 1, &device, NULL), CL_SUCCESS);
    clCreateCommandQueue(env.context, env.device, 1 << 9, &code);
    EXPECT(code, CL_INVALID_VALUE);

    const char *defines = "int one(void) { return 1; }", *inlines = "inline int one(void) { return 1; }";
    const char *calls = "int one(void); kernel void k(global int *out) { *out = one(); }";
    EXPECT(link_two(&env, defines, calls), CL_SUCCESS);
    EXPECT(link_two(&env, inlines, inlines), CL_SUCCESS);
    EXPECT(link_two(&env, defines, defines), CL_LINK_PROGRAM_FAILURE);
    EXPECT(link_two(&env, calls, "int two(void) { return 2; }"), CL_LINK_PROGRAM_FAILURE);

    const char *text = "kernel void k(global int *out) {}";
    cl_program program = clCreateProgramWithSource(env.context, 1, &text, NULL, NULL);
    EXPECT(clBuildProgram(program, 0, NULL, "-cl-no-such-option", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    EXPECT(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof name, name, NULL), CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    EXPECT(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_INVALID_OPERATION);
    EXPECT(clEnqueueTask(env.queue, kernel, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
    CHECK(clReleaseKernel(kernel));
    EXPECT(clRetainKernel((cl_kernel)program), CL_INVALID_KERNEL);
    return 0;
}
