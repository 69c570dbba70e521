// Operations that make a NaN or an infinity.
#include "case.h"

// expect: 0.0 / 0.0 gives NaN
KERNEL(mean_of_nothing) {
    float mean = in[ID] / (float)(ID + EITHER(0, 1)); // <-- here
    out[ID] = mean * 2 > 1;
}

// expect: sqrt(-1.0) gives NaN
KERNEL(root_of_a_negative) {
    out[ID] = sqrt((float2)(4, ID - EITHER(1, 0))).y > 1; // <-- here
}

// expect: exp(90.0) gives inf
KERNEL(overflow) {
    out[ID] = exp(ID * EITHER(2.0f, 1.0f)) > 1; // <-- here
}
