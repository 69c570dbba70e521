// Accesses that nothing orders.
#include "case.h"

// expect: work-item 0 reads scratch[1] while work-item 1 writes it
KERNEL(neighbour_without_a_barrier) {
    scratch[ME] = in[ID];
    EITHER(, LOCAL_BARRIER);
    out[ID] = scratch[(ME + 1) % 16] + 1; // <-- here
}

// expect: work-item 1 reads scratch[0] while work-item 0 writes it
KERNEL(overwritten_while_still_read) {
    int sum = 0;
    for (int round = 0; round < 2; round++) {
        scratch[ME] = ID + round;
        LOCAL_BARRIER;
        sum += scratch[max(ME - 1, 0)]; // <-- here
        EITHER(, LOCAL_BARRIER);
    }
    out[ID] = sum;
}

// expect: work-item 1 writes data[0] while work-item 0 writes it
KERNEL(different_values) {
    data[0] = EITHER(ID, 5); // <-- here
}

// expect: work-item 1 reads data[0] while work-item 0 writes it
KERNEL(counter_without_atomics) {
    EITHER(data[0]++, atomic_inc(data)); // <-- here
}

// expect: work-item 16 reads data[0] while work-item 0, in another group, writes it
KERNEL(between_groups) {
    if (ME == 0)
        data[EITHER(0, GROUP)] += 1; // <-- here
}

// expect: work-item 15 reads data[16] while work-item 16, in another group, writes it
KERNEL(barrier_does_not_span_groups) {
    data[ID] = ID;
    GLOBAL_BARRIER;
    out[ID] = data[EITHER(min(ID + 1, 63), ID ^ 1)]; // <-- here
}

// expect: work-item 0 reads data[1] while work-item 1 writes it
KERNEL(local_fence_for_global_memory) {
    data[ID] = ID;
    EITHER(LOCAL_BARRIER, GLOBAL_BARRIER);
    out[ID] = data[ID ^ 1]; // <-- here
}

// expect: work-item 0 reads scratch[1] while work-item 1 writes it
KERNEL(global_fence_for_local_memory) {
    scratch[ME] = ID;
    EITHER(GLOBAL_BARRIER, LOCAL_BARRIER);
    out[ID] = scratch[ME ^ 1]; // <-- here
}

// expect: work-item 1 reads data[0] while work-item 0 writes it
KERNEL(first_of_many_readers_writes) {
    int seen = data[GROUP]; // <-- here
    EITHER(LOCAL_BARRIER, GLOBAL_BARRIER);
    if (ME == 0)
        data[GROUP] = seen + 1;
}

// expect: work-item 0 writes total while work-item 1 atomically updates it
KERNEL(atomic_against_a_plain_write) {
    local int total;
    if (ME == 0)
        total = 0; // <-- here
    EITHER(, LOCAL_BARRIER);
    atomic_add(&total, ME);
}

// expect: work-item 0 writes data[0] while work-item 16, in another group, atomically updates it
KERNEL(counter_cleared_by_the_first_group) {
    if (EITHER(ID, ME) == 0)
        data[GROUP] = 0; // <-- here
    GLOBAL_BARRIER;
    atomic_inc(&data[EITHER(0, GROUP)]);
}

// expect: reads data[0] while
KERNEL(atomic_against_a_plain_read) {
    atomic_inc(&data[GROUP]);
    EITHER(, GLOBAL_BARRIER);
    out[ID] = data[GROUP]; // <-- here
}

// expect: work-item 1 writes byte 1 of data[0] while work-item 0 writes it
KERNEL(overlapping_bytes) {
    global uchar *bytes = (global uchar *)data + ID * EITHER(1, 2);
    vstore2((uchar2)(ID + 1), 0, bytes); // <-- here
}

// expect: work-item 0 reads data[1] while work-item 1 writes it
KERNEL(stencil_in_place) {
    int right = data[min(ID + 1, 63)]; // <-- here
    EITHER(data, out)[ID] = right + 1;
}

// expect: work-item 0 reads scratch[0] while an asynchronous copy writes it
KERNEL(copy_read_before_its_wait) {
    event_t copied = async_work_group_copy(scratch, in, 16, 0);
    EITHER(, wait_group_events(1, &copied));
    out[ID] = scratch[ME]; // <-- here
    EITHER(wait_group_events(1, &copied), );
}

// expect: work-item 0 reads scratch[15] while work-item 15 writes it
KERNEL(wait_for_a_copy_as_a_barrier) {
    local int copied[16];
    event_t event = async_work_group_copy(copied, in, 16, 0);
    scratch[ME] = ID;
    wait_group_events(1, &event);
    EITHER(, LOCAL_BARRIER);
    out[ID] = copied[15 - ME] + scratch[15 - ME]; // <-- here
}

// expect: an asynchronous copy reads scratch[0] while work-item 0 writes it
KERNEL(copy_starts_without_a_barrier) {
    for (int at = 0; at < 16 && ME == 0; at++)
        scratch[at] = at;
    EITHER(, LOCAL_BARRIER);
    event_t event = async_work_group_copy(data + 16 * GROUP, scratch, 16, 0); // <-- here
    wait_group_events(1, &event);
    scratch[ME] = data[ID ^ 1];
}

// expect: an asynchronous copy reads scratch[0] while an asynchronous copy writes it
KERNEL(copy_of_a_copy_in_flight) {
    event_t first = async_work_group_copy(scratch, in, 16, 0);
    EITHER(LOCAL_BARRIER, wait_group_events(1, &first));
    event_t second = async_work_group_copy(out + 16 * GROUP, scratch, 16, 0); // <-- here
    wait_group_events(1, &second);
    EITHER(wait_group_events(1, &first), );
}

// expect: work-item 0 reads data[0] while an asynchronous copy writes it
KERNEL(between_the_elements_of_a_strided_copy) {
    scratch[ME] = ID;
    LOCAL_BARRIER;
    event_t event = async_work_group_strided_copy(data + 16 * GROUP, scratch, 8, 2, 0);
    out[ID] = data[EITHER(ID, ID | 1)] + scratch[ME]; // <-- here
    wait_group_events(1, &event);
}

// expect: work-item 0 reads scratch[0] while an asynchronous copy writes it
KERNEL(wait_for_the_other_copy) {
    event_t low = async_work_group_copy(scratch, in, 8, 0), high = async_work_group_copy(scratch + 8, in, 8, 0);
    wait_group_events(1, EITHER(&high, &low));
    out[ID] = scratch[ME % 8]; // <-- here
    wait_group_events(1, EITHER(&low, &high));
}

// expect: work-item 1 reads data[1] while work-item 0 writes it
KERNEL(written_after_the_unlock) {
    while (atomic_cmpxchg(data, 0, 1) != 0);
    EITHER(atomic_xchg(data, 0), );
    data[1] += 1; // <-- here
    EITHER(, atomic_xchg(data, 0));
}

// expect: work-item 0 reads scratch[1] while work-item 1 writes it
KERNEL(two_tiles_without_their_barrier) {
    local int second[16];
    scratch[ME] = ID;
    second[ME] = -ID;
    EITHER(, LOCAL_BARRIER);
    int sum = scratch[ME ^ 1]; // <-- here
    sum += second[ME ^ 2];
    out[ID] = sum;
}

// expect: work-item 1 reads scratch[0] while work-item 0 writes it
KERNEL(two_tiles_overwritten_while_still_read) {
    local int second[16];
    int sum = 0;
    for (int round = 0; round < 3; round++) {
        scratch[ME] = ID + round;
        second[ME] = ID - round;
        LOCAL_BARRIER;
        sum += scratch[max(ME - 1, 0)]; // <-- here
        sum += second[max(ME - 2, 0)];
        EITHER(, LOCAL_BARRIER);
    }
    out[ID] = sum;
}

// expect: work-item 1 reads data[0] while work-item 0 writes it
KERNEL(unrolled_in_place_with_a_local_fence) {
    int low = data[GROUP * 16 + (ME ^ 1) % 8]; // <-- here
    int high = data[GROUP * 16 + 8 + (ME ^ 1) % 8];
    EITHER(LOCAL_BARRIER, GLOBAL_BARRIER);
    if (ME < 8) {
        data[GROUP * 16 + ME] = low + high;
        data[GROUP * 16 + 8 + ME] = low - high;
    }
}

// expect: work-item 0 writes it
KERNEL(lanes_of_a_local_variable) {
    local int4 sums;
    if (ME == 0)
        sums = 0;
    LOCAL_BARRIER;
    if (ME == 0)
        sums.x += 1;
    if (ME == 1)
        sums.EITHER(x, y) += 2; // <-- here
    if (ME == 2)
        sums.zw *= 3;
    LOCAL_BARRIER;
    out[ID] = sums.x + sums.y;
}
