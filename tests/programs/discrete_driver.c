// A driver whose device has memory of its own: PoCL, which tells of each map that would need a copy on the host.
// With NO_DESTRUCTORS set, it has no room for a destructor callback. DEVICE_TYPE gives its type, as a number.
#include "pocl_stand_in.h"
#include <stdio.h>
#include <stdlib.h>

static cl_icd_dispatch pocl;

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size)
{
    cl_int code = pocl.clGetDeviceInfo(device, name, room, value, size);
    if (code == CL_SUCCESS && value && name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)value = CL_FALSE;
    if (code == CL_SUCCESS && value && name == CL_DEVICE_TYPE && getenv("DEVICE_TYPE"))
        *(cl_device_type *)value = atoi(getenv("DEVICE_TYPE"));
    return code;
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags how, size_t offset,
                 size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event, cl_int *err)
{
    cl_mem_flags flags = 0;
    pocl.clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    int is_on_host = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR);
    fprintf(stderr, "driver: maps %zu bytes %s\n", size, is_on_host ? "in place" : "through a copy");
    return pocl.clEnqueueMapBuffer(queue, buffer, blocking, how, offset, size, waits, wait_list, event, err);
}

static cl_int refuse(cl_mem memory, void(CL_CALLBACK *destructor)(cl_mem, void *), void *data)
{
    return CL_OUT_OF_HOST_MEMORY;
}

static void alter(void)
{
    pocl = *table;
    table->clGetDeviceInfo = device_info;
    table->clEnqueueMapBuffer = map;
    if (getenv("NO_DESTRUCTORS"))
        table->clSetMemObjectDestructorCallback = refuse;
}
