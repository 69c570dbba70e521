// A kernel with an image, a local array and helpers. With the argument `wait`, a debugger must set `go` first.
#include "case.h"
#include <sys/prctl.h>
#include <unistd.h>

static volatile int go;

static const char *source =
    "#define OWN tile[y][x]\n"
    "typedef struct { float parts[8]; } Wide;\n"
    "float halve(float x) { return x / 2; }\n"
    "float second(Wide wide) { return wide.parts[1]; }\n"
    "kernel void flip(global float *out, read_only image2d_t picture)\n"
    "{\n"
    "    local float tile[2][4];\n"
    "    int x = get_global_id(0), y = get_global_id(1);\n"
    "    Wide wide = {{1, 2}};\n"
    "    float3 triple = (float3)(1, 2, 3);\n"
    "    OWN = read_imagef(picture, (int2)(x, y)).x;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[4 * y + x] = halve(tile[1 - y][x]) * second(wide);\n" // @flip
    "}\n";

int main(int argc, char **argv)
{
    float values[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    size_t sizes[2] = {4, 2};
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc plane = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 2};
    case_env env = case_open();
    case_build(&env, source, "flip");
    cl_mem out = case_buffer(&env, CL_MEM_WRITE_ONLY, sizeof values, NULL);
    cl_mem picture = clCreateImage(env.context, CL_MEM_COPY_HOST_PTR, &format, &plane, values, NULL);
    CHECK(clSetKernelArg(env.kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(env.kernel, 1, sizeof picture, &picture));
    if (argc > 1) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        printf("%d\n", (int)getpid());
        fflush(stdout);
        while (!go)
            usleep(1000);
    }
    CHECK(clEnqueueNDRangeKernel(env.queue, env.kernel, 2, NULL, sizes, sizes, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(env.queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    CHECK(clReleaseMemObject(picture));
    CHECK(clReleaseMemObject(out));
    return case_close(&env, values[0] != 4 || values[7] != 3);
}
