// Multiplies two square matrices with CLBlast: ./clblast_gemm SIZE LAUNCHES
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define OK(call) \
  do { int e_ = (call); if (e_) { fprintf(stderr, "line %d: error %d\n", __LINE__, e_); exit(2); } } while (0)

int main(int argc, char **argv) {
  if (argc != 3) return fprintf(stderr, "usage: %s SIZE LAUNCHES\n", argv[0]), 2;
  size_t n = atoi(argv[1]), bytes = n * n * sizeof(float);
  int launches = atoi(argv[2]);
  cl_platform_id platform;
  cl_device_id device;
  cl_int err;
  char name[256];
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &err); OK(err);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &err); OK(err);

  float *values = malloc(bytes);
  for (size_t i = 0; i < n * n; i++) values[i] = (float)(i * 7 % 11) / 3;
  cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, &err); OK(err);
  cl_mem out = clCreateBuffer(context, 0, bytes, NULL, &err); OK(err);

  // The first launch compiles the kernels, and is not timed.
  struct timespec start, end;
  for (int i = 0; i <= launches; i++) {
    OK(CLBlastSgemm(CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, in, 0, n, in, 0, n, 0,
                    out, 0, n, &queue, NULL));
    OK(clFinish(queue));
    clock_gettime(CLOCK_MONOTONIC, i == 0 ? &start : &end);
  }
  OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, values, 0, NULL, NULL));
  double sum = 0, seconds = end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9;
  for (size_t i = 0; i < n * n; i++) sum += values[i];
  printf("sum %a\n", sum);
  fprintf(stderr, "product: %.3f ms on %s\n", seconds / launches * 1e3, name);

  free(values);
  OK(CLBlastClearCache());
  OK(clReleaseMemObject(in));
  OK(clReleaseMemObject(out));
  OK(clReleaseCommandQueue(queue));
  OK(clReleaseContext(context));
}
