// For .sim files: what the debuggers cannot work out by themselves, and a launch that takes hours.
#define TWICE(x) (2 * (x))

kernel void typed(global float4 *all, local int *tile, local int *other)
{
    global float4 *own = all + get_global_id(0);
    int2 pair = (int2)(1, 2);
    tile[get_local_id(0)] = 5;
    other[get_local_id(0)] = pair.x; // end
}

kernel void endless(void)
{
    if (get_global_id(0) == 0)
        printf("under way\n");
}
