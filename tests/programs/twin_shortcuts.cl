// Faults at the edge of what a twin proves beforehand, takes out of a loop, or keeps until the work-item ends.
#include "case.h"

typedef struct { int first; short parts[3]; float2 pair; } mixed;

constant mixed SAMPLES[2] = {{1, {2, 3, 4}, (float2)(5, -6)}, {7}};

int element(global const int *values, int index) {
    return index < 0 ? 0 : values[index];
}

int part_of(mixed copy, int index) {
    return copy.parts[index] + copy.first;
}

KERNEL(last_iteration) {
    int sum = 0;
    for (int i = 0; i < n + EITHER(1, 0); i++)
        sum += in[i];
    out[ID] = sum;
}

KERNEL(counting_down) {
    int sum = 0;
    for (int i = n - 1; i >= EITHER(-1, 0); i--)
        sum += in[i] * i;
    out[ID] = sum;
}

KERNEL(in_steps_of_three) {
    int sum = 0;
    for (uint i = ME % 3; i < n - EITHER(1, 2); i += 3)
        sum += in[i + 2];
    out[ID] = sum;
}

KERNEL(second_counter) {
    int sum = 0;
    for (int i = 0, at = ME; i < EITHER(5, 4); i++, at += n / 4)
        sum += in[at];
    out[ID] = sum;
}

KERNEL(walking_pointer) {
    int sum = 0;
    global int *at = in + n - 1;
    for (int i = 0; i < n / 2 + EITHER(1, 0); i++, at -= 2)
        sum += *at;
    out[ID] = sum;
}

KERNEL(negative_stride) {
    int sum = 0, stride = -n / 16;
    for (int i = 0; i < EITHER(17, 16); i++)
        sum += in[n - 1 + i * stride];
    out[ID] = sum;
}

KERNEL(border_tested_by_the_source) {
    int sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) {
            int at = ID + 8 * y + x;
            if (at >= 0 && at < n + EITHER(1, 0))
                sum += in[at];
        }
    out[ID] = sum;
}

KERNEL(narrow_index_wraps) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += in[(char)(EITHER(2, 1) * i + EITHER(2, 0)) / 2];
    out[ID] = sum;
}

KERNEL(counter_steps_over_the_end) {
    int own[7] = {1, 2, 3, 4, 5, 6, 7}, sum = 0;
    for (int i = 0; i < EITHER(7, 6); i += 2)
        sum += own[i + 1];
    out[ID] = sum;
}

KERNEL(mask_one_bit_too_wide) {
    int own[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    out[ID] = own[in[ID] & EITHER(15, 7)];
}

KERNEL(remainder_of_a_negative) {
    int own[4] = {1, 2, 3, 4};
    out[ID] = own[(in[ID] - EITHER(1, 0)) % 4];
}

KERNEL(two_bugs_in_one_loop) {
    int sum = 0;
    for (int i = 0; i < 4; i++) {
        sum += in[in[i] * EITHER(30, 20)];
        sum += data[in[i] - EITHER(1, 0)];
    }
    out[ID] = sum;
}

KERNEL(helper_sees_two_buffers) {
    int sum = 0;
    for (int i = 0; i < 3; i++)
        sum += element(in, in[ID] - i) + element(data, in[ID] + EITHER(i, 0));
    out[ID] = sum;
}

KERNEL(forbidden_write_in_a_loop) {
    for (int i = 0; i < 2; i++)
        EITHER(in, data)[in[ID]] = ID;
}

KERNEL(loop_with_barriers) {
    scratch[ME] = in[ID];
    for (int gap = 1; gap < 16; gap *= 2) {
        LOCAL_BARRIER;
        int earlier = ME >= gap - EITHER(1, 0) ? scratch[ME - gap] : 0;
        LOCAL_BARRIER;
        scratch[ME] += earlier;
    }
    out[ID] = scratch[ME];
}

KERNEL(barriers_in_nested_loops_that_data_decides) {
    int sum = 0;
    for (int round = 0; round < in[ID] / EITHER(24, 16) + 1; round++)
        for (int i = 0; i < 3; i++) {
            if (i == in[ID] / 16)
                continue;
            scratch[ME] = sum + ID;
            LOCAL_BARRIER;
            sum += scratch[15 - ME];
            LOCAL_BARRIER;
        }
    out[ID] = sum;
}

KERNEL(struct_by_value) {
    mixed one = SAMPLES[ID % 2];
    out[ID] = part_of(one, ID % EITHER(4, 3)) + one.first + (int)one.pair.y;
}

KERNEL(asynchronous_copy_too_long) {
    event_t copied = async_work_group_strided_copy(scratch, in + GROUP, 16, EITHER(5, 4), 0);
    wait_group_events(1, &copied);
    out[ID] = scratch[15 - ME];
}

KERNEL(second_result_of_a_builtin) {
    int exponents[2] = {0, 0};
    out[ID] = 100 * frexp((float)ID, &exponents[ID % EITHER(3, 2)]) + exponents[1];
}

KERNEL(guard_ends_the_code_behind_a_conditional_barrier) {
    if (n > 0) {
        scratch[ME] = ID;
        LOCAL_BARRIER;
        if (ME > 3)
            data[in[ID] + EITHER(1, 0)] = scratch[ME ^ 1];
    }
}

KERNEL(loop_that_half_of_a_group_skips) {
    int sum = 0;
    for (uint i = ME; i < n / 8; i += get_local_size(0))
        sum += in[in[i] + EITHER(60, 0)] * data[in[i]] + 1;
    scratch[ME] = sum;
    for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
        LOCAL_BARRIER;
        if (ME < step)
            scratch[ME] += scratch[ME + step];
    }
    if (ME == 0)
        out[ID] = scratch[0];
}
