// Builds SOURCE with OPTIONS, launches its kernel `k` once, and prints the eight ints that it writes.
// usage: same_program HOW SOURCE OPTIONS [COMMAND]
//   build  clBuildProgram
//   link   clCompileProgram, with the embedded header "embedded.h"; then the shell's COMMAND; then clLinkProgram
//   save   as build, and writes the binary to kernel.bin
//   load   takes the program from kernel.bin
//   nested builds the program inside the callback of another build
#include "case.h"
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static case_env e;
static const char *source, *options;
static unsigned char binary[1 << 22];
static atomic_int is_built;

static cl_program from_source(const char *text)
{
    cl_int err;
    cl_program program = clCreateProgramWithSource(e.context, 1, &text, NULL, &err);
    CHECK(err);
    return program;
}

static void build(void)
{
    e.program = from_source(source);
    CHECK(clBuildProgram(e.program, 0, NULL, options, NULL, NULL));
}

static void CL_CALLBACK on_built(cl_program program, void *data)
{
    build();
    is_built = 1;
}

static void compile_and_link(const char *command)
{
    const char *name = "embedded.h";
    cl_program object = from_source(source), header = from_source("#define EMBEDDED \"\351\"\n");
    cl_int err;
    CHECK(clCompileProgram(object, 0, NULL, options, 1, &header, &name, NULL, NULL));
    CHECK(system(command));
    e.program = clLinkProgram(e.context, 0, NULL, "", 1, &object, NULL, NULL, &err);
    CHECK(err);
    CHECK(clReleaseProgram(object));
    CHECK(clReleaseProgram(header));
}

static void save(void)
{
    size_t size;
    unsigned char *start = binary;
    CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    CHECK(size > sizeof binary);
    CHECK(clGetProgramInfo(e.program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
    FILE *file = fopen("kernel.bin", "wb");
    fwrite(binary, 1, size, file);
    fclose(file);
}

static void load(void)
{
    FILE *file = fopen("kernel.bin", "rb");
    size_t size = fread(binary, 1, sizeof binary, file);
    const unsigned char *start = binary;
    cl_int err;
    fclose(file);
    e.program = clCreateProgramWithBinary(e.context, 1, &e.device, &size, &start, NULL, &err);
    CHECK(err);
    CHECK(clBuildProgram(e.program, 0, NULL, "", NULL, NULL));
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    source = argv[2], options = argv[3];
    e = case_open();
    if (!strcmp(how, "link")) {
        compile_and_link(argc > 4 ? argv[4] : "true");
    } else if (!strcmp(how, "load")) {
        load();
    } else if (!strcmp(how, "nested")) {
        cl_program outer = from_source("kernel void outer() {}");
        CHECK(clBuildProgram(outer, 0, NULL, "", on_built, NULL));
        while (!is_built)
            usleep(1000);
        CHECK(clReleaseProgram(outer));
    } else {
        build();
    }
    if (!strcmp(how, "save"))
        save();

    cl_int err, values[8] = {0};
    size_t one = 1;
    e.kernel = clCreateKernel(e.program, "k", &err);
    CHECK(err);
    cl_mem out = case_buffer(&e, CL_MEM_READ_WRITE, sizeof values, values);
    CHECK(clSetKernelArg(e.kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(e.queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    for (int i = 0; i < 8; i++)
        printf("%d ", values[i]);
    CHECK(clReleaseMemObject(out));
    return case_close(&e, 0);
}
