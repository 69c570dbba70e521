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

// expect: in cross, inf * 0.0 - 3.0 * 5.0 gives NaN
KERNEL(lanes_mixed_by_cross) {
    out[ID] = cross((float4)(1, EITHER(INFINITY, NAN), 3, 0), (float4)(4, 5, 0, 0)).y; // <-- here
}

// expect: dot((1.0, inf), (2.0, 0.0)) gives NaN
KERNEL(lanes_mixed_by_dot) {
    float3 passed_on = normalize((float3)(1, NAN, 2)) + fast_normalize((float3)(NAN, 1, 2));
    out[ID] = isnan(dot((float2)(1, EITHER(INFINITY, NAN)), (float2)(2, 0)) + passed_on.x); // <-- here
}

// expect: ldexp(1.0) gives inf
KERNEL(integers_that_look_like_a_nan) {
    int2 masks = isless((float2)(1), (float2)(2)) + ilogb((float2)(0.5f)) + max((int2)(-1), (int2)(0, -1));
    out[ID] = ldexp((float2)(1), (int2)(EITHER(200, 2), -1)).x > (masks + rotate((int2)(0, 0x7ff8), (int2)(16))).y; // <-- here
}
