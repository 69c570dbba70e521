// Kernels for launch.c, whose faults come only after some launches.

// In its third launch, work-item 37 reads past the end.
kernel void tally(global int *out, global const int *in)
{
    int id = get_global_id(0), before = out[id];
    if (id == 37)
        printf("before %d\n", before);
    int extra = in[id == 37 && before >= 2 ? 1000 : 0]; // @tally-read
    out[id] = before + extra + 1; // @tally-write
}

// No group overruns alone.
kernel void append(global int *out, global const int *in)
{
    int place = atomic_inc(out);
    out[place + 2] = 1; // @append
}

kernel void unset(global int *out, global const int *in)
{
    int id = get_global_id(0), value;
    if (id != 21)
        value = 1;
    out[id] += value > 0 ? 1 : in[1]; // @unset
    out[id] += in[id == 50 ? -1 : 0]; // @unset-read
}
