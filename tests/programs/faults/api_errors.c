// Breaks the rules of the specification, one call at a time.
#include "faults.h"

static char host[4096];

static void notify(cl_event event, cl_int status, void *data) {}

static void platforms_and_contexts(case_env *e)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_uint count;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    clGetPlatformIDs(0, &platform, NULL); // api-error: num_entries is 0, but platforms is not NULL
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL); // api-error: devices and num_devices are both NULL
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL); // note: no device of CL_DEVICE_TYPE_GPU
    clCreateContextFromType(NULL, CL_DEVICE_TYPE_GPU, NULL, NULL, &err); // note: CL_DEVICE_NOT_FOUND
    clGetDeviceInfo(e->device, 0x4321, sizeof host, host, NULL); // note: no answer to query 0x4321
    clGetDeviceInfo(e->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, 4, host, NULL); // api-error: needs 8 bytes, but param_value_size is 4
    clGetPlatformInfo(platform, CL_DEVICE_NAME, sizeof host, host, NULL); // api-error: CL_DEVICE_NAME is not one of this function's
    clCreateContext(NULL, 0, NULL, NULL, NULL, &err); // api-error: num_devices is 0 and devices is NULL
    clCreateContext(NULL, 1, &e->device, NULL, host, &err); // api-error: pfn_notify is NULL, but user_data is not
    cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, (size_t)platform, CL_CONTEXT_PLATFORM, (size_t)platform, 0};
    clCreateContext(twice, 1, &e->device, NULL, NULL, &err); // api-error: has CL_CONTEXT_PLATFORM twice
    cl_context_properties strange[] = {0x7777, 1, 0};
    clCreateContext(strange, 1, &e->device, NULL, NULL, &err); // api-error: property 0x7777
    clCreateCommandQueue(e->context, NULL, 0, &err); // api-error: device is NULL
    cl_device_partition_property many[] = {CL_DEVICE_PARTITION_EQUALLY, 100000, 0};
    clCreateSubDevices(e->device, many, 0, NULL, &count); // api-error: asks for 100000 compute units
}

static void buffers(case_env *e, case_env *other)
{
    cl_context c = e->context;
    cl_command_queue q = e->queue;
    clCreateBuffer(c, 0, 0, NULL, &err); // api-error: size is 0
    clCreateBuffer(c, 0, 1ul << 50, NULL, NULL); // api-error: over the device's CL_DEVICE_MAX_MEM_ALLOC_SIZE
    clCreateBuffer(c, 0, -4, NULL, NULL); // api-error: -4 as a signed number"
    clCreateBuffer(c, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &err); // api-error: CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY, which exclude
    clCreateBuffer(c, CL_MEM_COPY_HOST_PTR, 4, NULL, &err); // api-error: flags has CL_MEM_COPY_HOST_PTR, but host_ptr is NULL
    clCreateBuffer(c, CL_MEM_READ_ONLY, 4, host, &err); // api-error: host_ptr is not NULL, but flags has neither

    cl_mem a = case_buffer(e, CL_MEM_READ_ONLY, 1024, host), hidden = case_buffer(e, CL_MEM_HOST_NO_ACCESS, 64, NULL);
    cl_mem foreign = case_buffer(other, 0, 64, host);
    const int region = CL_BUFFER_CREATE_TYPE_REGION;
    clCreateSubBuffer(a, 0, region, XYZ(3, 8), &err); // api-error: origin 3 is not a multiple of
    clCreateSubBuffer(a, 0, region, XYZ(0, 2000), &err); // api-error: origin 0 plus size 2000 is past the end of buffer#1
    clCreateSubBuffer(a, CL_MEM_WRITE_ONLY, region, XYZ(0, 8), &err); // api-error: buffer#1 was created with CL_MEM_READ_ONLY
    cl_mem part = clCreateSubBuffer(a, 0, region, XYZ(0, 512), &err);
    clCreateSubBuffer(part, 0, region, XYZ(0, 8), &err); // api-error: is itself a sub-buffer

    CHECK(clEnqueueReadBuffer(q, a, 1, 1000, 24, host, NO_EVENTS));
    clEnqueueReadBuffer(q, a, 1, 1000, 25, host, NO_EVENTS); // api-error: offset 1000 plus size 25 is past the end of buffer#1, which has 1024 bytes
    clEnqueueWriteBuffer(q, a, 1, 0, 4, NULL, NO_EVENTS); // api-error: ptr is NULL
    clEnqueueWriteBuffer(q, a, 1, 0, 2048, NULL, NO_EVENTS); // api-error: which has 1024 bytes; also, ptr is NULL"
    clEnqueueReadBuffer(q, hidden, 1, 0, 65, host, NO_EVENTS); // api-error: CL_INVALID_OPERATION: the host may not read buffer#2, which was created with CL_MEM_HOST_NO_ACCESS; also, offset 0 plus size 65 is past the end of buffer#2, which has 64 bytes (CL_INVALID_VALUE in
    clEnqueueReadBuffer(q, NULL, 1, 0, 4, host, NO_EVENTS); // api-error: buffer is NULL
    clEnqueueReadBuffer(q, hidden, 1, 0, 4, host, NO_EVENTS); // api-error: the host may not read buffer#2, which was created with CL_MEM_HOST_NO_ACCESS
    clEnqueueReadBuffer(q, foreign, 1, 0, 4, host, NO_EVENTS); // api-error: queue#1 belongs to context#1, but buffer#3 to context#2
    clEnqueueReadBuffer(q, a, 1, 0, 4, host, 2, NULL, NULL); // api-error: num_events is 2, but wait_list is NULL
    clEnqueueCopyBuffer(q, a, a, 0, 10, 100, NO_EVENTS); // api-error: bytes 0..100 of buffer#1, overlaps the destination, bytes 10..110
    clEnqueueCopyBuffer(q, a, hidden, 0, 0, 65, NO_EVENTS); // api-error: dst_offset 0 plus size 65
    clEnqueueFillBuffer(q, a, host, 3, 0, 12, NO_EVENTS); // api-error: pattern_size is 3
    clEnqueueFillBuffer(q, a, host, 4, 2, 12, NO_EVENTS); // api-error: offset 2 is not a multiple of pattern_size 4
    clEnqueueMapBuffer(q, a, 1, CL_MAP_READ, 0, 2048, NO_EVENTS, &err); // api-error: size 2048 is past the end
    clEnqueueMapBuffer(q, hidden, 1, CL_MAP_WRITE, 0, 4, NO_EVENTS, &err); // api-error: the host may not write buffer#2
    CHECK(clEnqueueReadBufferRect(q, a, 1, XYZ(0), XYZ(0), XYZ(32, 32, 1), 0, 0, 0, 0, host, NO_EVENTS));
    clEnqueueReadBufferRect(q, a, 1, XYZ(0, 1), XYZ(0), XYZ(32, 32, 1), 0, 0, 0, 0, host, NO_EVENTS); // api-error: needs 1056 bytes, but buffer#1 has 1024
    clEnqueueReadBufferRect(q, a, 1, XYZ(0), XYZ(0), XYZ(32, 2, 0), 0, 0, 0, 0, host, NO_EVENTS); // api-error: region [32, 2, 0] has a size of 0
    clEnqueueWriteBufferRect(q, a, 1, XYZ(0), XYZ(0), XYZ(32, 2, 1), 0, 0, 16, 0, host, NO_EVENTS); // api-error: host_row_pitch 16 is less than
    clReleaseMemObject(NULL); // api-error: memobj is NULL
    clSVMAlloc(c, CL_MEM_READ_WRITE, 64, 3); // api-error: returned NULL: alignment 3 is not a power of two
    clCreatePipe(c, 0, 4, 4, NULL, &err); // api-error: the device has no pipes
}

static void images(case_env *e)
{
    cl_context c = e->context;
    cl_command_queue q = e->queue;
    cl_image_format floats = {CL_RGBA, CL_FLOAT}, rare = {CL_LUMINANCE, CL_SNORM_INT8};
    cl_image_desc wide = {CL_MEM_OBJECT_IMAGE2D, 1 << 24, 1}, small = {CL_MEM_OBJECT_IMAGE2D, 8, 8};
    clCreateImage(c, 0, &rgba, &wide, NULL, &err); // api-error: image_width 16777216 is over the device's CL_DEVICE_IMAGE2D_MAX_WIDTH
    clCreateImage(c, 0, NULL, &small, NULL, &err); // api-error: image_format is NULL
    clCreateImage(c, 0, &rare, &small, NULL, &err); // api-error: does not offer format {CL_LUMINANCE, CL_SNORM_INT8}
    cl_mem a = plane(e, 0, &rgba, 8, 8), b = plane(e, 0, &floats, 8, 8), buffer = case_buffer(e, 0, 16, host);
    CHECK(clEnqueueReadImage(q, a, 1, XYZ(0), XYZ(8, 8, 1), 0, 0, host, NO_EVENTS));
    clEnqueueReadImage(q, a, 1, XYZ(1), XYZ(8, 8, 1), 0, 0, host, NO_EVENTS); // api-error: at origin [1, 0, 0] is outside image#1, a 2D image of [8, 8, 1] pixels
    clEnqueueWriteImage(q, a, 1, XYZ(0), XYZ(8, 8, 0), 0, 0, host, NO_EVENTS); // api-error: an unused dimension has size 1
    clEnqueueCopyImage(q, a, b, XYZ(0), XYZ(0), XYZ(2, 2, 1), NO_EVENTS); // api-error: image#2 has {CL_RGBA, CL_FLOAT}
    clEnqueueCopyImageToBuffer(q, a, buffer, XYZ(0), XYZ(8, 8, 1), 0, NO_EVENTS); // api-error: size 256 is past the end
    clCreateSampler(c, CL_FALSE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, &err); // api-error: CL_ADDRESS_REPEAT needs normalized
}

static void programs_and_launches(case_env *e)
{
    const char *source = "kernel void scale(global int *v, int gain, local int *room) { v[0] *= gain; }\n"
                         "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void fixed(void) {}\n";
    const char *strings[] = {source, NULL};
    cl_command_queue q = e->queue;
    clCreateProgramWithSource(e->context, 2, strings, NULL, &err); // api-error: strings[1] is NULL
    const unsigned char *junk = (const unsigned char *)"junk, and no binary";
    clCreateProgramWithBinary(e->context, 1, &e->device, XYZ(19), &junk, NULL, &err); // api-error: CL_INVALID_BINARY, which in general means
    cl_program program = from_source(e, source);
    clCreateKernel(program, "scale", &err); // api-error: program#1 has not been built
    CHECK(clBuildProgram(program, 0, NULL, "-cl-std=CL1.2", NULL, NULL));
    clCreateKernel(program, "scales", &err); // api-error: has no kernel `scales`; did you mean `scale`?
    clCreateKernel(program, "blur", &err); // api-error: it has scale, fixed
    clCreateKernel(program, "_source", &err); // note: has no kernel `_source`
    clLinkProgram(e->context, 0, NULL, "", 1, &program, NULL, NULL, &err); // api-error: neither a compiled object nor a library
    cl_kernel k = clCreateKernel(program, "scale", &err), fixed = clCreateKernel(program, "fixed", &err);
    clBuildProgram(program, 0, NULL, "", NULL, NULL); // api-error: program#1 still has kernel#

    cl_mem v = case_buffer(e, 0, 64, host);
    int gain = 2;
    clSetKernelArg(k, 3, sizeof gain, &gain); // api-error: arg_index is 3, but kernel scale has 3 parameters
    CHECK(clSetKernelArg(k, 0, sizeof v, &v));
    CHECK(clSetKernelArg(k, 2, 4, NULL));
    clEnqueueNDRangeKernel(q, k, 1, NULL, XYZ(1), NULL, NO_EVENTS); // api-error: argument 1 (gain) of kernel scale is not set
    clEnqueueNDRangeKernel(q, k, 1, NULL, XYZ(100), XYZ(32), NO_EVENTS); // api-error: ; also,
    CHECK(clSetKernelArg(k, 1, sizeof gain, &gain));
    clEnqueueNDRangeKernel(q, k, 0, NULL, XYZ(1), NULL, NO_EVENTS); // api-error: work_dim is 0
    clEnqueueNDRangeKernel(q, k, 1, NULL, XYZ(100), XYZ(32), NO_EVENTS); // api-error: global size 100 is not a multiple of local size 32
    clEnqueueNDRangeKernel(q, k, 2, NULL, XYZ(128, 128), XYZ(128, 128), NO_EVENTS); // api-error: a group of 16384 work-items is over the device's
    clEnqueueNDRangeKernel(q, fixed, 1, NULL, XYZ(16), XYZ(4), NO_EVENTS); // api-error: local size 4 is not the 8 x 1 x 1
    clEnqueueNDRangeKernel(q, fixed, 1, NULL, XYZ(10), XYZ(4), NO_EVENTS); // api-error: that the kernel requires; also, global size 10 is not a multiple
    CHECK(clSetKernelArg(k, 2, 64 << 20, NULL));
    clEnqueueNDRangeKernel(q, k, 1, NULL, XYZ(1), NULL, NO_EVENTS); // api-error: needs 64 MiB of local memory, but the device's
}

static void events(case_env *e)
{
    cl_ulong time;
    cl_event marker, timed, gate = clCreateUserEvent(e->context, &err);
    CHECK(clEnqueueMarkerWithWaitList(e->queue, 0, NULL, &marker));
    CHECK(clWaitForEvents(1, &marker));
    clWaitForEvents(1, (cl_event[]){NULL}); // api-error: CL_INVALID_EVENT: wait_list[0] is NULL
    clWaitForEvents(0, NULL); // api-error: num_events is 0 and wait_list is NULL
    clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, 8, &time, NULL); // api-error: created without CL_QUEUE_PROFILING_ENABLE
    clSetUserEventStatus(marker, CL_COMPLETE); // api-error: not a user event"
    clSetUserEventStatus(gate, CL_RUNNING); // api-error: execution_status is 1
    clSetEventCallback(marker, CL_QUEUED, notify, NULL); // api-error: command_exec_callback_type is 3

    cl_command_queue q = clCreateCommandQueue(e->context, e->device, CL_QUEUE_PROFILING_ENABLE, &err);
    CHECK(clEnqueueMarkerWithWaitList(q, 1, &gate, &timed)); // note: was cancelled: it waited for user event event#1, whose status was set to -5
    clGetEventProfilingInfo(timed, CL_PROFILING_COMMAND_END, 8, &time, NULL); // note: has not finished
    CHECK(clSetUserEventStatus(gate, -5));
    clSetUserEventStatus(gate, CL_COMPLETE); // api-error: has already been set
    clWaitForEvents(1, &timed); // api-error: it waited for event#3, whose command failed
}

int main(void)
{
    case_env e = case_open(), other = case_open();
    platforms_and_contexts(&e);
    buffers(&e, &other);
    images(&e);
    programs_and_launches(&e);
    events(&e);
    puts("done");
}
