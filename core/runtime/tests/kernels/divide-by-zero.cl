// Integer divisions by zero.
#include "case.h"

// expect: integer division by zero
KERNEL(quotient) {
    out[ID] = n / (in[ID] + EITHER(0, 1)); // <-- here
}

// expect: integer remainder of a division by zero
KERNEL(remainder_in_one_lane) {
    out[ID] = ((uint3)(n) % (uint3)(1, ID ^ EITHER(9, 99), 3)).y; // <-- here
}

// expect: integer division by zero
KERNEL(lane_replaced_before_it_is_stored) {
    int4 count = (int4)(1, ID, 2, 3);
    int4 mean = (int4)(n) / count; // <-- here
    int4 kept = count != EITHER(1, 0) ? mean : 0;
    out[ID] = kept.x + kept.y + select(mean, (int4)0, count == 0).y;
}

int share(int total, int parts) {
    return total / parts; // <-- here: used_after_another_is_discarded
}

// expect: integer division by zero
KERNEL(used_after_another_is_discarded) {
    int used = share(n, ID + EITHER(0, 1));
    int discarded = n % ID;
    out[ID] = used + (ID ? discarded : 0);
}

// expect: integer remainder of a division by zero
KERNEL(as_an_address) {
    int index = n % ID; // <-- here
    if (EITHER(true, ID != 0))
        out[ID] = in[index];
}

// expect: integer division by zero
KERNEL(as_a_condition) {
    int steps = n / ID; // <-- here
    if (EITHER(true, ID != 0) && steps > 4)
        out[ID] = 1;
}

// expect: integer division by zero
KERNEL(through_local_and_private_memory) {
    int own[2] = {0};
    own[ID % 2] = n / ME; // <-- here
    scratch[ME] = own[ID % 2];
    LOCAL_BARRIER;
    out[ID] = (float)scratch[EITHER(0, 1)];
}

// expect: integer division by zero
KERNEL(added_atomically) {
    int part = n / ID; // <-- here
    atomic_add(data, part * EITHER(1, (ID != 0)));
}

// expect: integer division by zero
KERNEL(printed) {
    int shown = n / ID; // <-- here
    if (ID == EITHER(0, 1))
        printf("%d\n", shown);
}
