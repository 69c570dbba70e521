// Reverses each group's elements, and scales them.
float scaled(float value, float factor)
{
    return value * factor; // helper
}

kernel void reverse(global const float *in, global float *out, float factor)
{
    local float tile[8];
    size_t id = get_local_id(0); // first
    float value = in[get_global_id(0)]; // load
    tile[id] = value; // store
    barrier(CLK_LOCAL_MEM_FENCE); // barrier
    value = scaled(tile[7 - id], factor); // after
    out[get_global_id(0)] = value; // result
}
