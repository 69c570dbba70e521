// Only the accesses between the two barriers, and the last, may race.
kernel void work(global const int *in, global int *sums, local int *tile) {
    int me = get_local_id(0);
    tile[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me % 2 == 0)
        tile[me] += tile[me + 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[get_group_id(0)] = tile[0];
}
