// A 3x3 box blur. Each work-group first copies its pixels, and a rim of one pixel, into local memory.
float pixel_at(global const float *image, int2 at, int2 size)
{
    int2 inside = clamp(at, (int2)(0), size - 1);
    return image[inside.y * size.x + inside.x];
}

kernel void blur(global const float *src, global float *dst, local float *tile)
{
    int2 size = (int2)(get_global_size(0), get_global_size(1));
    int2 here = (int2)(get_global_id(0), get_global_id(1));
    int2 lane = (int2)(get_local_id(0), get_local_id(1));
    int side = get_local_size(0);
    int span = side + 2;

    for (int i = lane.y * side + lane.x; i < span * span; i += side * side)
        tile[i] = pixel_at(src, here - lane + (int2)(i % span, i / span) - 1, size);
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++)
            sum += tile[(lane.y + dy) * span + lane.x + dx];
    dst[here.y * size.x + here.x] = sum / 9;
}
