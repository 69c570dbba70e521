// Conversions, with saturation and the four rounding modes.

#define TO_NEAREST 0
#define TO_ZERO 1
#define UPWARD 2
#define DOWNWARD 3

static $F whole_$T($T x, int rounding) {
    switch (rounding) {
    case TO_NEAREST: return __builtin_rint$f(x);
    case UPWARD: return __builtin_ceil$f(x);
    case DOWNWARD: return __builtin_floor$f(x);
    }
    // The cast that follows drops the fraction.
    return x;
}

lanes $D convert_to_integer(Integer x) { return x; }
lanes $D convert_to_integer(Real x) { return whole_$T(x, $rounding); }
lanes $D convert_saturated(Integer x) { return clamped_$T(x, $low, $high); }

lanes $D convert_saturated(Real x) {
    $F whole = whole_$T(x, $rounding);
    return pick_$D(whole >= ($F)$high, $high, pick_$D(whole <= ($F)$low, $low, pick_$D(x != x, 0, whole)));
}

// The nearest value, or its neighbour if it lies on the wrong side of the exact one.
static $T directed_$T($T nearest, bool is_above, bool is_below, int rounding) {
    int outward = 1 - 2 * has_sign_$T(nearest);
    int down = -outward * is_above, up = outward * is_below;
    switch (rounding) {
    case TO_ZERO: return from_bits_$T(bits_$T(nearest) + least_int(down + up, 0));
    case UPWARD: return from_bits_$T(bits_$T(nearest) + up);
    case DOWNWARD: return from_bits_$T(bits_$T(nearest) + down);
    }
    return nearest;
}

static half to_half_$T($T x, int rounding) {
    half nearest = x;
    return directed_half(nearest, nearest > x, nearest < x, rounding);
}

lanes $D convert_to_real(Real x) {
    $D nearest = x;
    return directed_$D(nearest, nearest > x, nearest < x, $rounding);
}

// double cannot hold every integer. But the rounded value is whole, so it is compared as an integer.
lanes $D convert_to_real(Integer x) {
    $D nearest = x;
    bool is_over = nearest >= (double)$MAX + 1, is_under = nearest < (double)$MIN;
    $T back = pick_$D(is_over | is_under, 0, nearest);
    return directed_$D(nearest, is_over | !is_under & back > x, is_under | !is_over & back < x, $rounding);
}
