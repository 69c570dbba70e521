// Correct: uses of mapped memory that a copy in its place could spoil.
// expect: none
#include "scene.h"

static int points_into_host_memory(void)
{
    cl_mem hosted = clCreateBuffer(e.context, CL_MEM_USE_HOST_PTR, BYTES, data, NULL);
    int *view = MAP(hosted, CL_MAP_WRITE, 128, 256);
    UNMAP(hosted, view);
    CHECK(clFinish(e.queue));
    CHECK(clReleaseMemObject(hosted));
    return view != data + 32;
}

static int reads_from_a_pipe(void)
{
    int ends[2], *view = MAP(buffer, CL_MAP_WRITE_INVALIDATE_REGION, 0, 100);
    int failed = pipe(ends) || write(ends[1], data + 1, 100) != 100 || read(ends[0], view, 100) != 100;
    UNMAP(buffer, view);
    READ(e.queue, CL_TRUE, result, NO_EVENTS);
    return failed || result[24] != 25 || result[25] != 25;
}

static int maps_without_blocking(void)
{
    int wrong = 0;
    for (int is_held = 0; is_held < 2; is_held++) {
        cl_event gate = is_held ? new_gate() : NULL, mapped;
        int pattern = 40 + is_held;
        CHECK(clEnqueueFillBuffer(e.queue, buffer, &pattern, 4, 0, 64, is_held, gate ? &gate : NULL, NULL));
        int *view = clEnqueueMapBuffer(e.queue, buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, 0, NULL, &mapped, NULL);
        if (gate)
            open_gate(gate);
        CHECK(clWaitForEvents(1, &mapped));
        wrong += view[15] != pattern;
        UNMAP(buffer, view);
        CHECK(clReleaseEvent(mapped));
    }
    return wrong;
}

static int unmaps_behind_a_transfer(cl_mem_flags flags)
{
    cl_mem staging = case_buffer(&e, flags, BYTES, NULL);
    int *view = MAP(staging, CL_MAP_WRITE, 0, BYTES);
    cl_event gate = new_gate();
    READ(e.queue, CL_FALSE, view, AFTER(gate));
    UNMAP(staging, view);
    open_gate(gate);
    result[500] = 0;
    CHECK(clEnqueueReadBuffer(e.queue, staging, CL_TRUE, 0, BYTES, result, NO_EVENTS));
    CHECK(clReleaseMemObject(staging));
    return result[500] != 500;
}

static int keeps_pixels_beside_the_map(void)
{
    cl_mem image = new_image();
    size_t origin[3] = {8, 8, 0}, region[3] = {4, 4, 1}, zero[3] = {0}, whole[3] = {32, 32, 1}, pitch;
    int *view =
        clEnqueueMapImage(e.queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL, NO_EVENTS, NULL);
    int *last = &view[3 * pitch / sizeof(int) + 3];
    *last = -*last;
    UNMAP(image, view);
    CHECK(clEnqueueReadImage(e.queue, image, CL_TRUE, zero, whole, 0, 0, result, NO_EVENTS));
    CHECK(clReleaseMemObject(image));
    return result[11 * 32 + 11] != -(11 * 32 + 11) || result[9 * 32 + 20] != 9 * 32 + 20;
}

int main(void)
{
    scene_open();
    return scene_close(points_into_host_memory() + reads_from_a_pipe() + maps_without_blocking() +
                       unmaps_behind_a_transfer(CL_MEM_ALLOC_HOST_PTR) + unmaps_behind_a_transfer(0) +
                       keeps_pixels_beside_the_map());
}
