// The integer functions, with cl_khr_extended_bit_ops, cl_khr_integer_dot_product and AMD's bit functions.

lanes $U abs(Integer x) { return pick_$U(x < 0, -($U)x, x); }
lanes $U abs_diff(Integer x, Integer y) { return ($U)greatest_$T(x, y) - ($U)least_$T(x, y); }
lanes $T hadd(Integer x, Integer y) { return (x >> 1) + (y >> 1) + (x & y & 1); }
lanes $T rhadd(Integer x, Integer y) { return (x >> 1) + (y >> 1) + ((x | y) & 1); }
lanes $T clamp(Integer x, Integer low, Integer high) { return clamped_$T(x, low, high); }

static $T saturated_sum_$T($T x, $T y) {
    $T sum = ($U)x + ($U)y;
    return pick_$T((sum < x) != (y < 0), pick_$T(y < 0, $MIN, $MAX), sum);
}

lanes $T add_sat(Integer x, Integer y) { return saturated_sum_$T(x, y); }

lanes $T sub_sat(Integer x, Integer y) {
    $T difference = ($U)x - ($U)y;
    return pick_$T((difference > x) != (y < 0), pick_$T(y < 0, $MAX, $MIN), difference);
}

lanes $T mul_hi(Integer x, Integer y) { return ($W)x * y >> $BITS; }
lanes $T mad_hi(Integer a, Integer b, Integer c) { return ($U)(($W)a * b >> $BITS) + ($U)c; }

lanes $T mad_sat(Integer a, Integer b, Integer c) {
    $W exact = ($W)a * b + c;
    return pick_$T(exact < ($W)$MIN, $MIN, pick_$T(exact > ($W)$MAX, $MAX, exact));
}

// Beyond 24 bits the result is the implementation's choice.
lanes $T mul24(Integer x, Integer y) { return ($U)x * ($U)y; }
lanes $T mad24(Integer a, Integer b, Integer c) { return ($U)a * ($U)b + ($U)c; }

lanes $W upsample(Integer high, Integer low) { return (ulong)high << $BITS | low; }
lanes $T rotate(Integer x, Integer count) { return __builtin_rotateleft$BITS(x, count); }
lanes $T popcount(Integer x) { return __builtin_popcountl(($U)x); }
lanes $T clz(Integer x) { return pick_$T(x == 0, $BITS, __builtin_clzl(($U)x) - (64 - $BITS)); }
lanes $T ctz(Integer x) { return pick_$T(x == 0, $BITS, __builtin_ctzl(x)); }
lanes $T bit_reverse(Integer x) { return __builtin_bitreverse$BITS(x); }

static ulong low_bits(uint count) { return pick_ulong(count >= 64, -1, (1UL << count) - 1); }

lanes $T bitfield_insert(Integer base, Integer insert, uint offset, uint count) {
    ulong field = low_bits(count) << offset;
    return base & ~field | (ulong)insert << offset & field;
}

lanes $U bitfield_extract_unsigned(Integer base, uint offset, uint count) {
    return (ulong)base >> offset & low_bits(count);
}

lanes $I bitfield_extract_signed(Integer base, uint offset, uint count) {
    return pick_long(count == 0, 0, (long)((ulong)base << (64 - offset - count)) >> (64 - count));
}

#define BYTE_DOT(a, b) (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)
#define PACKED_DOT(a, A, b, B) BYTE_DOT(__builtin_astype(a, A), __builtin_astype(b, B))

uint dot(uchar4 a, uchar4 b) { return BYTE_DOT(a, b); }
int dot(Integer4 a, Integer4 b) { return BYTE_DOT(a, b); }
uint dot_acc_sat(uchar4 a, uchar4 b, uint sum) { return saturated_sum_uint(sum, BYTE_DOT(a, b)); }
int dot_acc_sat(Integer4 a, Integer4 b, int sum) { return saturated_sum_int(sum, BYTE_DOT(a, b)); }

uint dot_4x8packed_uu_uint(uint a, uint b) { return PACKED_DOT(a, uchar4, b, uchar4); }
int dot_4x8packed_ss_int(uint a, uint b) { return PACKED_DOT(a, char4, b, char4); }
int dot_4x8packed_us_int(uint a, uint b) { return PACKED_DOT(a, uchar4, b, char4); }
int dot_4x8packed_su_int(uint a, uint b) { return PACKED_DOT(a, char4, b, uchar4); }

uint dot_acc_sat_4x8packed_uu_uint(uint a, uint b, uint sum) {
    return saturated_sum_uint(sum, PACKED_DOT(a, uchar4, b, uchar4));
}

int dot_acc_sat_4x8packed_ss_int(uint a, uint b, int sum) {
    return saturated_sum_int(sum, PACKED_DOT(a, char4, b, char4));
}

int dot_acc_sat_4x8packed_us_int(uint a, uint b, int sum) {
    return saturated_sum_int(sum, PACKED_DOT(a, uchar4, b, char4));
}

int dot_acc_sat_4x8packed_su_int(uint a, uint b, int sum) {
    return saturated_sum_int(sum, PACKED_DOT(a, char4, b, uchar4));
}

lanes uint amd_bitalign(uint high, uint low, uint bits) { return ((ulong)high << 32 | low) >> (bits & 31); }
lanes uint amd_bytealign(uint high, uint low, uint bytes) { return ((ulong)high << 32 | low) >> (bytes & 3) * 8; }
lanes uint amd_bfm(uint count, uint offset) { return ((1U << count) - 1) << offset; }

lanes $T amd_bfe(Integer base, uint offset, uint count) {
    uint end = least_uint((offset & 31) + (count & 31), 32);
    return pick_$T((count & 31) == 0, 0, ($T)(($U)base << (32 - end)) >> (32 - end + (offset & 31)));
}
