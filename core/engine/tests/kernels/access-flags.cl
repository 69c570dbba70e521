// Accesses that a buffer's flags forbid, and writes to constants.
#include "case.h"

// expect: write of 4 bytes to in[0], but buffer#1 is CL_MEM_READ_ONLY
KERNEL(input_written) {
    EITHER(in, data)[ID] = 1; // <-- here
}

// expect: read of 4 bytes from out[0], but buffer#4 is CL_MEM_WRITE_ONLY
KERNEL(output_read_back) {
    out[ID] = ID;
    data[ID] = EITHER(out[ID], ID); // <-- here
}

// expect: atomic update of 4 bytes at in[0], but buffer#1 is CL_MEM_READ_ONLY
KERNEL(atomic_on_input) {
    atomic_inc(EITHER(in, data)); // <-- here
}

constant int weights[4] = {1, 2, 3, 4};

// expect: write of 4 bytes to weights[0], but the constant array weights is read-only
KERNEL(constant_written_through_a_cast) {
    *(global int *)EITHER((size_t)&weights[ID % 4], (size_t)&data[ID]) = 1; // <-- here
}
