// The tile has flags, the buffers have maps, and `best` has a value that tells whether it is set.
kernel void work(global const float *in, global float *out) {
    local float tile[16];
    float best;
    tile[get_local_id(0) & 15] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++)
        if (tile[k] > 0) best = tile[k];
    out[get_global_id(0)] = best;
}
