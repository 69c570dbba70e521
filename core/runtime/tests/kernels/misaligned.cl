// Accesses through pointers that are not aligned to their types.
#include "case.h"

// expect: read of 16 bytes from in[1], at byte 4 of buffer#1, which is not a multiple of 16
KERNEL(vector_by_a_cast) {
    int4 four = EITHER(*(global int4 *)(in + 1), vload4(0, in + 1)); // <-- here
    out[ID] = four.x;
}

// expect: at byte 2 of the local memory given for scratch, which is not a multiple of 4
KERNEL(word_among_bytes) {
    if (ME == 0)
        *(local int *)((local char *)scratch + EITHER(2, 4)) = 1; // <-- here
}

// expect: at byte 1 of the private array bytes, which is not a multiple of 2
KERNEL(in_private_memory) {
    uchar bytes[4] = {ID};
    ushort *pair = (ushort *)(bytes + EITHER(1, 2));
    out[ID] = *pair; // <-- here
}
