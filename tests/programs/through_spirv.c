// Makes a program give its kernels to the driver as SPIR-V. Link it in with -Wl,--wrap=clCreateProgramWithSource.
// The source goes to kernel.cl in the working folder, and clang gets the options in SPIRV_OPTIONS.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cl_program __wrap_clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                            const size_t *lengths, cl_int *err)
{
    FILE *file = fopen("kernel.cl", "w");
    for (cl_uint i = 0; i < count; i++)
        fwrite(strings[i], 1, lengths && lengths[i] ? lengths[i] : strlen(strings[i]), file);
    fclose(file);
    if (system("clang-15 -c -target spir64 -emit-llvm -Xclang -no-opaque-pointers -w $SPIRV_OPTIONS kernel.cl && "
               "llvm-spirv-15 --spirv-ext=+SPV_KHR_no_integer_wrap_decoration,+SPV_INTEL_subgroups kernel.bc"))
        exit(3);
    static char module[1 << 22];
    file = fopen("kernel.spv", "r");
    size_t size = fread(module, 1, sizeof module, file);
    fclose(file);
    return clCreateProgramWithIL(context, module, size, err);
}
