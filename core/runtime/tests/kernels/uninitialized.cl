// Uses of values that nothing has written.
#include "case.h"

typedef struct { char tag; int weight; } entry;

int twice(int value) { return 2 * value; }
int weight_of(entry one) { return one.weight; }
void find(int key, int *found) { if (key < EITHER(60, 64)) *found = key; }

// expect: the value written to out[0] is computed from the private variable sum, which is uninitialised
KERNEL(sum_never_cleared) {
    float sum EITHER(, = 0);
    for (int i = 0; i < n; i++)
        sum += in[i];
    out[ID] = sum; // <-- here
}

// expect: this condition depends on the private variable limit
KERNEL(set_on_one_path) {
    int limit;
    if (ID < EITHER(63, n))
        limit = 5;
    if (in[ID] > limit) // <-- here
        out[ID] = 1;
}

// expect: this address depends on the private variable index
KERNEL(as_an_index) {
    int index EITHER(, = 1);
    out[ID] = in[index]; // <-- here
}

// expect: the value written to fresh[0] is computed from fresh[0], uninitialised memory in buffer#3
KERNEL(buffer_never_cleared) {
    EITHER(, fresh[ID] = 0);
    fresh[ID] += in[ID]; // <-- here
}

// expect: an atomic operation uses fresh[0], uninitialised memory in buffer#3
KERNEL(counter_never_cleared) {
    atomic_inc(EITHER(fresh, data)); // <-- here
}

// expect: computed from scratch[15], uninitialised memory in the local memory given for scratch
KERNEL(local_partly_written) {
    if (ME < EITHER(15, 16))
        scratch[ME] = ID;
    LOCAL_BARRIER;
    out[ID] = scratch[15 - ME] + 1; // <-- here
}

// expect: the value written to local memory is computed from an uninitialised part of the local array bins
KERNEL(histogram_never_cleared) {
    local int bins[16];
    EITHER(, bins[ME] = 0);
    LOCAL_BARRIER;
    atomic_inc(&bins[in[ID] % 16]); // <-- here
    LOCAL_BARRIER;
    out[ID] = bins[ME];
}

// expect: the private array own
KERNEL(private_array_partly_written) {
    int own[8];
    for (int i = 0; i < EITHER(7, 8); i++)
        own[i] = i;
    out[ID] = own[ID % 8] * 3; // <-- here
}

// expect: the private variable value
KERNEL(through_a_call) {
    int value EITHER(, = 1);
    out[ID] = twice(value); // <-- here
}

// expect: the private variable found
KERNEL(result_parameter_left_alone) {
    int found;
    find(ID, &found);
    out[ID] = found + 1; // <-- here
}

// expect: the private variable first
KERNEL(member_of_a_copied_struct) {
    entry first, second;
    first.tag = 1;
    EITHER(, first.weight = 2);
    second = first;
    out[ID] = second.tag + weight_of(second); // <-- here
}

// expect: the private variable v, which is uninitialised in part: nothing sets v.w
KERNEL(lane_of_a_vector) {
    float4 v;
    v.xyz = (float3)(ID);
    out[ID] = EITHER(dot(v, v), dot(v.xyz, v.xyz)); // <-- here
}

// expect: the private variable last
KERNEL(declared_anew_in_each_round) {
    for (int i = 0; i < 2; i++) {
        int last;
        if (EITHER(i == 0, true))
            last = 1;
        data[ID] += last; // <-- here
    }
}

// expect: an argument of printf depends on the private variable shown
KERNEL(printed) {
    int shown EITHER(, = 1);
    if (ID == 0)
        printf("%d\n", shown); // <-- here
}

// expect: the private variable divisor
KERNEL(as_a_divisor) {
    int divisor EITHER(, = 1);
    out[ID] = n / divisor; // <-- here
}

// expect: this address depends on fresh[0]
KERNEL(scatter_by_unwritten_indices) {
    data[EITHER(fresh, in)[ID]] = ID; // <-- here
}

// expect: this address depends on the private variable count
KERNEL(last_of_an_unwritten_count) {
    int count EITHER(, = n);
    out[ID] = in[count - 1]; // <-- here
}

int sign_of(int value) {
    if (value > 0)
        return 1;
    if (EITHER(value < 0, true))
        return -1;
}

// expect: the missing return value of sign_of
KERNEL(function_that_ends_without_a_return) {
    out[ID] = 2 * sign_of(ID); // <-- here
}

// expect: fresh
KERNEL(unwritten_lane_stored_as_half) {
    float2 pair;
    pair.x = in[ID];
    vstore_half2_rtz(pair, ID, (global half *)fresh);
    out[ID] = 2 * vload_half(2 * ID + EITHER(1, 0), (global half *)fresh); // <-- here
}

// expect: the private variable pair
KERNEL(computed_lane_stored_as_half) {
    float2 pair;
    pair.x = in[ID];
    vstore_half2(EITHER(2 * pair, pair), ID, (global half *)out); // <-- here
}

// expect: the private variable step
KERNEL(declaration_skipped_by_goto) {
    if (EITHER(ID % 2, ID > n))
        goto end;
    int step = 1;
end:
    out[ID] = step + 1; // <-- here
}

// expect: private
KERNEL(declaration_skipped_by_switch) {
    switch (EITHER(ID % 2, ID / n)) {
        int step;
    case 0:
        step = 1;
    default:
        out[ID] = step + 1; // <-- here
    }
}

// expect: the private variable copied
KERNEL(wait_for_an_event_that_was_never_set) {
    event_t copied EITHER(, = 0);
    if (n < 0)
        copied = async_work_group_copy(scratch, in, 16, 0);
    wait_group_events(1, &copied); // <-- here
}
