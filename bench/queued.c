// Times tiny launches: `queued held N` has N of them behind a user event, and `queued plain|closed|unaligned MIB`
// has ten on a large buffer. A closed one is CL_MEM_HOST_NO_ACCESS, and an unaligned one CL_MEM_USE_HOST_PTR.
#include "../tests/cases/case.h"
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int is_held = !strcmp(argv[1], "held"), is_unaligned = !strcmp(argv[1], "unaligned");
    size_t amount = atol(argv[2]), items = 64, bytes = is_held ? items * sizeof(cl_int) : amount << 20;
    cl_mem_flags flags = is_unaligned ? CL_MEM_USE_HOST_PTR : strcmp(argv[1], "closed") ? 0 : CL_MEM_HOST_NO_ACCESS;
    cl_int zero = 0, err, *storage = malloc(bytes + sizeof zero);
    case_env e = case_open();
    case_build(&e, "kernel void bump(global int *v) { v[get_global_id(0)] += 1; }", "bump");
    cl_mem buffer = clCreateBuffer(e.context, flags, bytes, is_unaligned ? storage + 1 : NULL, &err);
    CHECK(err);
    CHECK(clEnqueueFillBuffer(e.queue, buffer, &zero, sizeof zero, 0, bytes, 0, NULL, NULL));
    CHECK(clSetKernelArg(e.kernel, 0, sizeof buffer, &buffer));
    // The first launch compiles, and is not timed.
    CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    CHECK(clFinish(e.queue));

    double start = now();
    cl_event gate = is_held ? clCreateUserEvent(e.context, &err) : NULL;
    for (size_t i = 0; i < (is_held ? amount : 10); i++) {
        cl_uint waits = gate && i == 0;
        CHECK(clEnqueueNDRangeKernel(e.queue, e.kernel, 1, NULL, &items, &items, waits, waits ? &gate : NULL, NULL));
    }
    if (gate)
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
    CHECK(clFinish(e.queue));
    printf("launches %.6f s\n", now() - start);
    CHECK(clReleaseMemObject(buffer));
    return case_close(&e, 0);
}
