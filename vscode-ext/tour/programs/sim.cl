#define SIDE 64

// How far a cell moves in one launch.
float pace(float4 v)
{
    return v.x + v.z;
}

kernel void sim(global float *out)
{
    int at = get_global_id(1) * SIDE + get_global_id(0);
    float4 v = (float4)(1, 2, at, 4);
    if (get_local_id(0) < 4)
        v.x += 10;
    out[at] += pace(v) * v.w;
}
