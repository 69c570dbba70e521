// A barrier that some work-items may miss.
kernel void work(global int *out, int n) {
    local int tile[16];
    int me = get_local_id(0);
    if (get_global_id(0) >= n)
        return;
    tile[me] = me;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[me ^ 1];
}
