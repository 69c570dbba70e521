// Reverses each work-group's values. It has a bug on purpose: see docs/kernel-checks.md.
kernel void reverse(global int *values, local int *tile)
{
    int me = get_local_id(0), last = get_local_size(0) - 1;
    tile[me] = values[get_global_id(0)];
    values[get_global_id(0)] = tile[last - me];
}
