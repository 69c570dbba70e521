kernel void scale(global float *out, global const float *in, float factor)
{
    int i = get_global_id(0);
    float value = in[i] * factor; // @scale
    out[i] = value; // @scaled
}

kernel void smooth(global float *out, global const float *in)
{
    local float tile[8];
    int i = get_global_id(0), own = get_local_id(0);
    tile[own] = in[i]; // @tile
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < 3; k++) { // @loop
        int at = (own + k) % 8; // @at
        sum += tile[at];
        out[i] = sum; // @smoothed
    }
}

kernel void paint(write_only image2d_t picture, global const float *in)
{
    int x = get_global_id(0) % 8, y = get_global_id(0) / 8;
    write_imagef(picture, (int2)(x, y), (float4)(in[y * 8 + x], 0, 0, 1)); // @painted
}

kernel void pick(global float *out, read_only image2d_t picture)
{
    int i = get_global_id(0);
    out[i] = read_imagef(picture, (int2)(i / 8, i % 8)).x; // @picked
}
