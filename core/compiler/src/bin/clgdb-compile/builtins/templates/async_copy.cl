// Copies between global and local memory. The group's first work-item makes the whole copy at once.

// The stride is that of the side in global memory.
static void copy_to_local_$T(local void *to, global void *from, ulong count, ulong stride) {
    for (ulong i = 0; i < count; i++)
        ((local $P *)to)[i] = ((global $P *)from)[i * stride];
}

static void copy_to_global_$T(global void *to, local void *from, ulong count, ulong stride) {
    for (ulong i = 0; i < count; i++)
        ((global $P *)to)[i * stride] = ((local $P *)from)[i];
}

#define START_COPY(copy, to, from, count, stride, event) \
    ulong started = __clgdb_async_copy((ulong)to, (ulong)from, count, stride, __builtin_astype(event, ulong)); \
    if (get_local_linear_id() == 0) { \
        __clgdb_async_begin(); \
        copy(to, from, count, stride); \
        __clgdb_async_end(sizeof *to); \
    } \
    return __builtin_astype(started, event_t)

event_t async_work_group_copy(Any *to, Any *from, ulong count, event_t event) {
    START_COPY(copy_to_$space_$T, to, from, count, 1, event);
}

event_t async_work_group_strided_copy(Any *to, Any *from, ulong count, ulong stride, event_t event) {
    START_COPY(copy_to_$space_$T, to, from, count, stride, event);
}

// The copies are in flight until the whole group has come here. The wait orders no other access.
void wait_group_events(int count, event_t *events) {
    __clgdb_sync(WORK_GROUP);
    for (int i = 0; i < count; i++) {
        // The branch shows an event that was never set.
        ulong event = (($space ulong *)events)[i];
        if (event != 0)
            __clgdb_async_wait(event);
    }
}

void prefetch(Any *p, ulong count) {}
