// Kernels whose notes on local memory lie between barriers, or whose bad bits do no harm.
#include "case.h"

KERNEL(passed_round_in_a_loop) {
    int sum = ID;
    for (int turn = 0; turn < n / 16; turn++) {
        scratch[ME] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += scratch[15 - ME];
        EITHER(, barrier(CLK_LOCAL_MEM_FENCE));
    }
    out[ID] = sum;
}

KERNEL(one_variable_for_all) {
    local int shared;
    shared = EITHER(ME, n);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = shared;
}

KERNEL(filled_by_all) {
    local int table[16];
    for (int i = 0; i < n / 16; i++)
        table[i] = EITHER(ME, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = table[1];
}

typedef struct { char tag; int value; } Padded;

KERNEL(padded_struct_copied) {
    local Padded cells[16];
    cells[ME].tag = 1;
    cells[ME].value = ID;
    EITHER(, barrier(CLK_LOCAL_MEM_FENCE));
    Padded other = cells[15 - ME];
    out[ID] = other.tag + other.value;
}
