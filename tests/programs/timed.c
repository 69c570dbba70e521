// Makes three launches and two transfers, and prints all that could show that its queues are profiled.
// With an argument, it then crashes or blocks inside a call.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "scene.h"

static void show_queue(cl_command_queue queue)
{
    cl_command_queue_properties flags;
    cl_queue_properties list[8] = {0};
    size_t size = 0;
    cl_event event;
    cl_ulong end;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    err = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("flags %lu; list %d, %zu bytes: %lu %lu\n", flags, err, size, list[0], list[1]);
    LAUNCH(queue, 0, NULL, &event); // <-- launch
    CHECK(clWaitForEvents(1, &event));
    printf("times %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(clReleaseEvent(event));
}

int main(int argc, char **argv)
{
    scene_open();
    scene_build();
    cl_queue_properties loose[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue listed = clCreateCommandQueueWithProperties(e.context, e.device, loose, NULL);
    cl_command_queue profiled = new_queue(CL_QUEUE_PROFILING_ENABLE);
    show_queue(e.queue);
    show_queue(listed);
    show_queue(profiled);
    close_queue(listed);
    close_queue(profiled);
    WRITE(e.queue, CL_FALSE, data, NO_EVENTS);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    if (argc > 1 && strcmp(argv[1], "crash") == 0)
        READ(e.queue, CL_TRUE, (void *)0x10000, NO_EVENTS); // <-- crash
    if (argc > 1 && strcmp(argv[1], "block") == 0)
        clWaitForEvents(1, &(cl_event){new_gate()}); // <-- block
    if (argc > 1 && strcmp(argv[1], "refused") == 0)
        clFinish((cl_command_queue)0x1234); // <-- refused
    return scene_close(0);
}
