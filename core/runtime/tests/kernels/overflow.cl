// Integers that cannot hold their results.
#include "case.h"

// expect: 2147483600 + 48 does not fit an int
KERNEL(sum) {
    out[ID] = EITHER(2147483600, 2147483600u) + in[ID]; // <-- here
}

// expect: 0 - -2147483648 does not fit an int
KERNEL(negation) {
    int least = INT_MIN + EITHER(0, 1) + in[ID];
    out[ID] = -least; // <-- here
}

// expect: 4611686018427387904 * 2 does not fit a long
KERNEL(product) {
    long big = 1L << EITHER(62, 50);
    big *= in[ID]; // <-- here
    out[ID] = big >> 40;
}

// expect: the least integer is divided by -1
KERNEL(quotient) {
    int ratio = (INT_MIN + in[ID]) / (n - 65); // <-- here
    out[ID] = EITHER(true, ID > 0) ? ratio : 0;
}

// expect: is converted to int
KERNEL(infinity_is_cast) {
    float slope = 1.0f / in[ID];
    int whole = slope; // <-- here
    out[ID] = EITHER(true, isfinite(slope)) ? whole : 0;
}

// expect: is converted to uchar
KERNEL(one_lane_of_a_small_vector) {
    uchar3 level = EITHER(convert_uchar3_rte, convert_uchar3_rtz)((float3)(-0.5f, 192.5f + ID, 300)); // <-- here
    out[ID] = level.x + level.y;
}

// expect: is converted to ulong
KERNEL(one_lane_of_a_wide_vector) {
    ulong8 whole = EITHER(convert_ulong8, convert_ulong8_sat)((float8)(ID, 1, 2, 3, 4, 5, 6, -ID)); // <-- here
    out[ID] = whole.s0 + whole.s7;
}

// expect: is converted to int
KERNEL(lane_replaced_before_it_is_stored) {
    float2 real = (float2)(ID, NAN);
    int2 whole = convert_int2(real); // <-- here
    int2 kept = select(whole, (int2)0, EITHER(isinf, isnan)(real));
    out[ID] = kept.x + kept.y;
}

// expect: an operand of mul24 needs more than 24 bits
KERNEL(signed_operand) {
    out[ID] = mul24(-(1 << 23) + EITHER(-1, 0) + ID, 2); // <-- here
}

// expect: an operand of mad24 needs more than 24 bits
KERNEL(unsigned_operands) {
    uint2 sum = mad24((uint2)2, (uint2)(1, (1 << 24) - EITHER(63, 64) + ID), (uint2)(1u << 30)); // <-- here
    out[ID] = sum.y;
}

// expect: * 65536 does not fit an int
KERNEL(among_sums_that_may_wrap) {
    short narrow = SHRT_MAX;
    char4 lanes = (char4)(CHAR_MAX) + (char4)(ID);
    narrow++;
    narrow += n;
    out[ID] = (ID << 31) ^ (0xffffffffu + ID) ^ narrow ^ lanes.x;
    out[ID] = (n << EITHER(9, 8)) * 65536; // <-- here
}

// expect: the least integer is divided by -1
KERNEL(least_remainder) {
    int rest = (INT_MIN + in[ID]) % (n - 65); // <-- here
    out[ID] = EITHER(true, ID > 0) ? rest : 0;
}

// expect: a lane of the vectors' + does not fit an int
KERNEL(sum_of_vectors) {
    int4 sum = (int4)(ID, INT_MAX - 40, 0, 0);
    sum += in[ID]; // <-- here
    out[ID] = EITHER(sum.y, sum.x);
}

// expect: a lane of the vectors' * does not fit a long
KERNEL(product_of_vectors) {
    struct { EITHER(long3, ulong3) sides[2]; } box = {{1L << 61, ID}};
    out[ID] = (box.sides[0] * box.sides[1]).z >> 40; // <-- here
}

// expect: a lane of the vectors' - does not fit an int
KERNEL(difference_through_a_pointer) {
    global EITHER(int4, uint4) *rows = (global void *)in;
    out[ID] = ((1 << 31) - rows[ID / 4].yx).x; // <-- here
}

// expect: a lane of the vectors' * does not fit an int
KERNEL(product_of_a_function_result) {
    out[ID] = (EITHER(convert_int2, convert_uint2)((float2)ID) * (1 << 30)).y; // <-- here
}

// expect: a lane of the vectors' + does not fit an int
KERNEL(loaded_vector_is_incremented) {
    out[ID] = (vload8(ID / 8, EITHER(in, (global uint *)in)) + INT_MAX).s7; // <-- here
}
