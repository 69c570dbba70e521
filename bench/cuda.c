// The few OpenCL functions that kernels.c calls, on top of CUDA, so that compute-sanitizer can check the same kernels.
//
//   cc -O2 kernels.c cuda.c -o kernels-cuda -I$CUDA/include -L$CUDA/lib64 -L$CUDA/lib64/stubs -lcuda -lnvrtc -lm
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call) \
  do { int e_ = (call); if (e_) { fprintf(stderr, "%s: error %d\n", #call, e_); exit(2); } } while (0)

// As much of OpenCL C as those kernels use.
static const char *PRELUDE =
  "struct pair {\n"
  "  int x, y;\n"
  "  __device__ pair(int x, int y) : x(x), y(y) {}\n"
  "  __device__ pair(int both) : x(both), y(both) {}\n"
  "  __device__ pair operator+(pair o) const { return pair(x + o.x, y + o.y); }\n"
  "  __device__ pair operator-(pair o) const { return pair(x - o.x, y - o.y); }\n"
  "};\n"
  "struct image2d_t { cudaTextureObject_t texture; int width, height; };\n"
  "__device__ int clamp(int x, int low, int high) { return min(max(x, low), high); }\n"
  "__device__ pair clamp(pair p, pair l, pair h) { return pair(clamp(p.x, l.x, h.x), clamp(p.y, l.y, h.y)); }\n"
  "__device__ float4 operator-(float4 a, float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }\n"
  "__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }\n"
  "__device__ float4 vload4(int i, const float *p) { p += 4 * i; return {p[0], p[1], p[2], p[3]}; }\n"
  "__device__ float4 read_imagef(image2d_t i, pair p) { return {tex2D<float>(i.texture, p.x, p.y), 0, 0, 1}; }\n"
  "#define get_image_width(image) (image).width\n"
  "#define get_image_dim(image) pair((image).width, (image).height)\n"
  "#define get_global_id(axis) (blockIdx.x * blockDim.x + threadIdx.x)\n"
  "#define get_group_id(axis) blockIdx.x\n"
  "#define get_local_id(axis) threadIdx.x\n"
  "#define barrier(flags) __syncthreads()\n"
  "#define atomic_inc(pointer) atomicAdd(pointer, 1)\n"
  "#define rsqrt rsqrtf\n"
  "#define int2 pair\n"
  "#define read_only\n"
  // CUDA's own words for these are made of `global`.
  "#define KERNEL extern \"C\" __global__ void\n"
  "#define LOCAL __shared__\n";

// Each is as long as what it replaces.
static const char *RESPELLINGS[][2] = {
  {"kernel void", "KERNEL     "}, {"global ", "       "}, {"local ", "LOCAL "}, {"(int2)(", " int2 ("},
};

// Its first bytes are what a kernel takes.
struct _cl_mem { unsigned long long address_or_texture; int width, height; };
struct _cl_program { char text[1 << 16]; CUmodule module; };
struct _cl_kernel { CUfunction function; struct _cl_mem values[8]; };

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) { return cuInit(0); }

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids, cl_uint *count) {
  CUcontext context;
  MUST(cuDevicePrimaryCtxRetain(&context, 0));
  return cuCtxSetCurrent(context);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *name, size_t *size) {
  return cuDeviceGetName(name, room, 0);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *err) {
  return *err = 0, NULL;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *err) {
  return *err = 0, NULL;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **parts, const size_t *lengths,
                                     cl_int *err) {
  cl_program program = calloc(1, sizeof *program);
  char *source = stpcpy(program->text, PRELUDE);
  for (cl_uint i = 0; i < count; i++) strcat(source, parts[i]);
  for (size_t i = 0; i < sizeof RESPELLINGS / sizeof *RESPELLINGS; i++)
    for (char *at; (at = strstr(source, RESPELLINGS[i][0]));) memcpy(at, RESPELLINGS[i][1], strlen(RESPELLINGS[i][1]));
  return *err = 0, program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*notify)(cl_program, void *), void *data) {
  int major, minor, given = 2;
  MUST(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  MUST(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  static char target[32], output[1 << 22];
  sprintf(target, "-arch=sm_%d%d", major, minor);
  const char *words[32] = {target, "-lineinfo"};
  for (char *word = strtok(strdup(options), " "); word; word = strtok(NULL, " ")) words[given++] = word;
  nvrtcProgram unit;
  MUST(nvrtcCreateProgram(&unit, program->text, "kernels.cu", 0, NULL, NULL));
  if (nvrtcCompileProgram(unit, given, words)) {
    MUST(nvrtcGetProgramLog(unit, output));
    return fputs(output, stderr), CL_BUILD_PROGRAM_FAILURE;
  }
  MUST(nvrtcGetCUBIN(unit, output));
  return cuModuleLoadData(&program->module, output);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *data, cl_int *err) {
  cl_mem buffer = calloc(1, sizeof *buffer);
  MUST(cuMemAlloc(&buffer->address_or_texture, size));
  return *err = data ? cuMemcpyHtoD(buffer->address_or_texture, data, size) : 0, buffer;
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *shape,
                     void *data, cl_int *err) {
  size_t width = shape->image_width, height = shape->image_height;
  cl_mem image = clCreateBuffer(context, flags, width * height * sizeof(float), data, err);
  CUDA_RESOURCE_DESC pixels = {
    CU_RESOURCE_TYPE_PITCH2D,
    .res.pitch2D = {image->address_or_texture, CU_AD_FORMAT_FLOAT, 1, width, height, width * sizeof(float)},
  };
  MUST(cuTexObjectCreate(&image->address_or_texture, &pixels, &(CUDA_TEXTURE_DESC){0}, NULL));
  image->width = width, image->height = height;
  return image;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *err) {
  cl_kernel kernel = calloc(1, sizeof *kernel);
  return *err = cuModuleGetFunction(&kernel->function, program->module, name), kernel;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  if (size == sizeof(cl_mem)) kernel->values[index] = **(const cl_mem *)value;
  else memcpy(&kernel->values[index], value, size);
  return 0;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                              const size_t *items, const size_t *group, cl_uint count, const cl_event *waits,
                              cl_event *event) {
  void *arguments[8];
  for (int i = 0; i < 8; i++) arguments[i] = &kernel->values[i];
  return cuLaunchKernel(kernel->function, *items / *group, 1, 1, *group, 1, 1, 0, NULL, arguments, NULL);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           void *data, cl_uint count, const cl_event *waits, cl_event *event) {
  return cuMemcpyDtoH(data, buffer->address_or_texture + offset, size);
}

cl_int clFinish(cl_command_queue queue) { return cuCtxSynchronize(); }
cl_int clReleaseMemObject(cl_mem object) { return 0; }
cl_int clReleaseKernel(cl_kernel kernel) { return 0; }
cl_int clReleaseProgram(cl_program program) { return 0; }
cl_int clReleaseCommandQueue(cl_command_queue queue) { return 0; }
cl_int clReleaseContext(cl_context context) { return 0; }
