// Races at the edge of what a twin proves beforehand, and of what one cell can remember.
#include "case.h"

typedef struct { int first, second; } pair;

__attribute__((noinline)) void put(global int *values, int index, int value) {
    values[index] = value;
}

KERNEL(slices_that_overlap) {
    for (int k = 0; k < EITHER(5, 4) && ID < 63; k++)
        ((global uchar *)data)[ID * 4 + k] = ID + k;
}

KERNEL(slices_from_two_starts) {
    if (ID < 32)
        data[ID + EITHER(n / 4, n / 2)] = data[ID] + 1;
}

KERNEL(local_id_in_global_memory) {
    data[EITHER(0, GROUP) * get_local_size(0) + ME] = ID;
}

KERNEL(interval_that_spans_two_iterations) {
    int sum = 0;
    for (int i = 0; i < n / 32; i++) {
        scratch[ME] = ID + i;
        LOCAL_BARRIER;
        sum += scratch[15 - ME];
        if (n > EITHER(64, 0))
            LOCAL_BARRIER;
    }
    out[ID] = sum;
}

KERNEL(own_write_read_behind_a_barrier) {
    scratch[ME] = 0;
    LOCAL_BARRIER;
    if (ME == 3)
        scratch[EITHER(4, 3)] = 1;
    out[ID] = scratch[ME];
}

KERNEL(helper_writes_to_two_buffers) {
    put(fresh, ID, 1);
    put(data, EITHER(ID / 2, ID), ID);
}

KERNEL(structs_and_vectors_of_one_value) {
    pair own = {1, EITHER(GROUP, 2)};
    *(global pair *)data = own;
    ((global int4 *)fresh)[1] = (int4)(1, 2, 3, 4);
}

KERNEL(last_lane_differs) {
    *(global int4 *)data = (int4)(1, 2, 3, EITHER(ID == 40, 0));
}
