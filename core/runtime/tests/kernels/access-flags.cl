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

// expect: read of 4 bytes from out[1], but buffer#4 is CL_MEM_WRITE_ONLY
KERNEL(stores_through_swizzles) {
    if (ID != 0)
        return;
    global int4 *four = (global int4 *)out;
    four[0].wzyx = (int4)(n);
    four[1].xyzw = 1;
    four[2].zx = (int2)(n);
    four[2].odd = n;
    four[3].lo.y = n;
    four[3][n % 4] = n;
    global int3 *three = (global int3 *)out + 4;
    three[0].zyx = (int3)(n);
    three[1].y = n;
    three[2].xz = n;
    three[2].hi = n;
    three[3][n % 3] = n;
    ((global uchar2 *)out)[64].yx = (uchar2)(n, 1);
    ((global short8 *)out)[9].s76543210 = (short8)(n);
    ((global float2 *)out)[20].s10 = (float2)(n);
    four[0].y EITHER(+=, =) 1; // <-- here
}
