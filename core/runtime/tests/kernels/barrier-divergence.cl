// Barriers and asynchronous copies that not all work-items reach alike.
#include "case.h"

int shared_by_the_first(local int *scratch, int value) {
    if (ME == 0)
        *scratch = value;
    LOCAL_BARRIER; // <-- here: one_barrier_through_two_calls
    return *scratch;
}

// expect: only 12 of the 16 work-items of group 3 reach this barrier; work-item 60 has left the kernel
KERNEL(early_return) {
    if (ID >= EITHER(60, 48))
        return;
    LOCAL_BARRIER; // <-- here
}

// expect: only 8 of the 16 work-items of group 0 reach this barrier; work-item 8 waits at another one
KERNEL(two_barriers) {
    if (EITHER(ME < 8, GROUP < 2))
        LOCAL_BARRIER; // <-- here
    else
        LOCAL_BARRIER;
}

// expect: only 12 of the 16 work-items of group 3 reach this barrier; work-item 60 comes to it through another call
KERNEL(one_barrier_through_two_calls) {
    if (ID < EITHER(60, 48))
        out[ID] = shared_by_the_first(scratch, in[ID]);
    else
        shared_by_the_first(scratch, 0);
}

// expect: only 15 of the 16 work-items of group 0 reach this barrier; work-item 0 has left the kernel
KERNEL(loop_of_own_length) {
    for (int i = 0; i < EITHER(ME, GROUP); i++)
        LOCAL_BARRIER; // <-- here
}

// expect: only 8 of the 16 work-items of group 0 reach this barrier; work-item 1 comes to it in another iteration
KERNEL(in_different_iterations) {
    for (int turn = 0; turn < 2; turn++)
        if (EITHER(ME, GROUP) % 2 == turn)
            LOCAL_BARRIER; // <-- here
}

// expect: reach this barrier
KERNEL(inside_the_reduction_step) {
    scratch[ME] = in[ID];
    LOCAL_BARRIER;
    for (int gap = 8; gap > 0; gap /= 2) {
        if (ME < gap) {
            scratch[ME] += scratch[ME + gap];
            EITHER(LOCAL_BARRIER, ); // <-- here
        }
        EITHER(, LOCAL_BARRIER);
    }
}

// expect: work-item 1 gives this asynchronous copy another source than work-item 0 does
KERNEL(copy_with_own_arguments) {
    event_t copied = async_work_group_copy(scratch, in + EITHER(ME, GROUP), 16, 0); // <-- here
    wait_group_events(1, &copied);
}

// expect: only 1 of the 16 work-items of group 0 reach this asynchronous copy
KERNEL(copy_by_one) {
    event_t copied = 0;
    if (EITHER(ME == 0, true))
        copied = async_work_group_copy(scratch, in, 16, 0); // <-- here
    wait_group_events(1, &copied);
}

// expect: the kernel ends without waiting for this asynchronous copy
KERNEL(copy_never_awaited) {
    scratch[ME] = ID;
    LOCAL_BARRIER;
    event_t copied = async_work_group_copy(out + 16 * GROUP, scratch, 16, 0); // <-- here
    EITHER(, wait_group_events(1, &copied));
}

// expect: wait_group_events is given an event that an earlier wait has released
KERNEL(copy_awaited_twice) {
    event_t copied = async_work_group_copy(scratch, in, 16, 0);
    wait_group_events(1, &copied);
    EITHER(, copied = async_work_group_copy(scratch, in, 16, 0));
    wait_group_events(1, &copied); // <-- here
}

// expect: wait_group_events is given an event that no asynchronous copy has returned
KERNEL(event_of_no_copy) {
    event_t none = 0, events[3];
    events[2] = none;
    events[0] = async_work_group_copy(scratch, in, 16, 0);
    events[1] = events[0];
    EITHER(*(private uchar *)&events[1] = 42, );
    wait_group_events(3, events); // <-- here
}

// expect: only 8 of the 16 work-items of group 0 reach this barrier
KERNEL(skipped_and_so_a_race) {
    scratch[ME] = ID;
    if (EITHER(ME < 8, true))
        LOCAL_BARRIER; // <-- here
    out[ID] = scratch[15 - ME];
}
