// Times the build and the first launch of a kernel of 200 lines, and then many small launches.
//
//   cc -O2 launches.c -o launches -lOpenCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define OK(call) \
  do { cl_int e_ = (call); if (e_) { fprintf(stderr, "line %d: error %d\n", __LINE__, e_); exit(2); } } while (0)

enum { ITEMS = 64, STAGES = 19, LAUNCHES = 5000 };

static const char *HEAD =
  "kernel void small(global const float *in, global float *out, int n) {\n"
  "  out[get_global_id(0)] = in[get_global_id(0)] + n;\n"
  "}\n"
  "kernel void large(global const float *in, global float *out, int n) {\n"
  "  local float tile[64];\n"
  "  int i = get_local_id(0);\n"
  "  float x = in[i];\n";

static const char *STAGE =
  "  {\n"
  "    float sum = %d.5f;\n"
  "    for (int k = 0; k < n; k++)\n"
  "      sum += in[(i + k) %% n] * x;\n"
  "    x = sum > 100.0f ? sqrt(sum) : fmax(sin(sum), x);\n"
  "    tile[i] = x;\n"
  "    barrier(CLK_LOCAL_MEM_FENCE);\n"
  "    x += tile[(i + %d) %% 64];\n"
  "    barrier(CLK_LOCAL_MEM_FENCE);\n"
  "  }\n";

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

// The seconds of one launch. It waits after every `row` launches.
static double launch(cl_command_queue queue, cl_program program, const char *name, cl_mem in, cl_mem out, int times,
                     int row) {
  cl_int err, n = ITEMS;
  size_t items = ITEMS;
  cl_kernel kernel = clCreateKernel(program, name, &err); OK(err);
  OK(clSetKernelArg(kernel, 0, sizeof in, &in));
  OK(clSetKernelArg(kernel, 1, sizeof out, &out));
  OK(clSetKernelArg(kernel, 2, sizeof n, &n));
  double start = now();
  for (int i = 0; i < times; i++) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    if ((i + 1) % row == 0) OK(clFinish(queue));
  }
  double seconds = (now() - start) / times;
  OK(clReleaseKernel(kernel));
  return seconds;
}

int main(void) {
  static char text[1 << 16];
  const char *source = text;
  int length = sprintf(text, "%s", HEAD);
  for (int stage = 0; stage < STAGES; stage++) length += sprintf(text + length, STAGE, stage, stage + 1);
  sprintf(text + length, "  out[i] = x;\n}\n");

  cl_platform_id platform;
  cl_device_id device;
  cl_int err;
  float data[ITEMS] = {1, 2, 3};
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &err); OK(err);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &err); OK(err);
  cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof data, data, &err); OK(err);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof data, NULL, &err); OK(err);

  double start = now();
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &err); OK(err);
  OK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  launch(queue, program, "large", in, out, 1, 1);
  printf("first %.6f s\n", now() - start);
  launch(queue, program, "small", in, out, 1, 1);
  printf("small %.8f s\n", launch(queue, program, "small", in, out, LAUNCHES, 1));
  printf("queued %.8f s\n", launch(queue, program, "small", in, out, LAUNCHES, 100));

  OK(clReleaseProgram(program));
  OK(clReleaseMemObject(in));
  OK(clReleaseMemObject(out));
  OK(clReleaseCommandQueue(queue));
  OK(clReleaseContext(context));
  return 0;
}
