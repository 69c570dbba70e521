// Records a trace. `Request` and `Entry` in the crate kernel-abi describe the buffer.
#define CLGDB_GROUP_INDEX ((get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0))
#ifdef CLGDB_MAY_SKIP
#define CLGDB_SKIP_GROUP if (clgdb_trace[4] && !clgdb_is_in_group) return
#else
#define CLGDB_SKIP_GROUP
#endif
#define CLGDB_OPEN_TRACE \
    ulong16 clgdb_value; \
    bool clgdb_is_in_group = clgdb_trace[2] == CLGDB_GROUP_INDEX; \
    bool clgdb_is_traced = clgdb_is_in_group && (clgdb_trace[3] == ~0u || clgdb_trace[3] == CLGDB_LOCAL_INDEX); \
    CLGDB_SKIP_GROUP

// A parameter's name is 1 more than a multiple of 4, and memory of unknown origin has 0.
CLGDB_COLD bool clgdb_is_watched(global uint *trace, uint object, long offset, long bytes) {
    uint name = CLGDB_NAME(object);
    if (trace[2] != ~0u || (name != 0 && name % 4 != 1))
        return false;
    long watched = ((global long *)trace)[3 + (name + 3) / 4];
    return watched != CLGDB_NEVER && offset < watched + trace[5] && watched < offset + bytes;
}

CLGDB_COLD void clgdb_record_step(volatile global uint *trace, bool is_wanted, uint step, uint object, long offset,
                                  private const uchar *value, uint bytes) {
    if (!is_wanted)
        return;
    uint words = 6 + (bytes + 7) / 8 * 2;
    // Counting stops once the buffer is full, so that the count cannot wrap around.
    uint at = trace[0] > trace[1] ? trace[1] : atomic_add(trace, words);
    if (at + words > trace[1])
        return;
    trace[at] = step;
    trace[at + 1] = CLGDB_GROUP_INDEX;
    trace[at + 2] = CLGDB_LOCAL_INDEX;
    trace[at + 3] = CLGDB_NAME(object);
    trace[at + 4] = offset;
    trace[at + 5] = offset >> 32;
    for (uint byte = 0; byte < bytes; byte++)
        ((volatile global uchar *)(trace + at + 6))[byte] = value[byte];
}

// A branch or a variable for each of thousands of steps would take a compiler minutes.
#define CLGDB_RECORD_STEP(is_wanted, step, object, offset, type, value, bytes) \
    *(private type *)&clgdb_value = value, \
    clgdb_record_step(clgdb_trace, is_wanted, step, object, offset, (private uchar *)&clgdb_value, bytes)
