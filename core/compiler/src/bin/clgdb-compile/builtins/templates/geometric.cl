// The geometric functions.

$T dot(Real1 a, Real1 b) { return a * b; }

$S dot(Real a, Real b) {
    #pragma OPENCL FP_CONTRACT ON
    $F sum = ($F)a[0] * b[0];
    FOR_LANES(lane, $N - 1) sum += ($F)a[lane + 1] * b[lane + 1];
    return sum;
}

$T cross(Real a, Real b) {
    $T result = 0;
    result.xyz = a.yzx * b.zxy - a.zxy * b.yzx;
    return result;
}

// A power of two that keeps the squares of a vector's lanes within the range of double.
#define SAFE_SCALE(v, count) ({ \
    double largest = 0; \
    FOR_LANES(lane, count) largest = __builtin_fmax(largest, __builtin_fabs(v[lane])); \
    sizeof(v[0]) < 8 ? 1 : pick_double(largest > 0x1p400, 0x1p-600, pick_double(largest < 0x1p-400, 0x1p600, 1)); })

#define SUM_OF_SQUARES(Sum, v, count) ({ \
    Sum sum = (Sum)v[0] * v[0]; \
    FOR_LANES(lane, count - 1) sum += (Sum)v[lane + 1] * v[lane + 1]; \
    sum; })

#define LENGTH(v, count) ({ \
    double scale = SAFE_SCALE(v, count); \
    v *= (__typeof__(v[0]))scale; \
    __builtin_sqrt(SUM_OF_SQUARES(double, v, count)) / scale; })

$T length|fast_length(Real1 v) { return __builtin_fabs$f(v); }
$S length(Real v) { return LENGTH(v, $N); }
$S fast_length(Real v) { return __builtin_sqrt$f(SUM_OF_SQUARES($F, v, $N)); }

$T distance|fast_distance(Real1 a, Real1 b) { return __builtin_fabs$f(a - b); }

$S distance(Real a, Real b) {
    a -= b;
    return LENGTH(a, $N);
}

$S fast_distance(Real a, Real b) {
    a -= b;
    return __builtin_sqrt$f(SUM_OF_SQUARES($F, a, $N));
}

$T normalize|fast_normalize(Real1 v) { return pick_$T((v == 0) | (v != v), v, __builtin_copysign$f(1, v)); }

$T normalize(Real v) {
    // Beside an infinity, a finite lane counts for nothing.
    bool has_infinity = false;
    FOR_LANES(lane, $N) has_infinity |= is_infinite_$S(v[lane]);
    FOR_LANES(lane, $N) {
        $S limit = pick_$S(is_infinite_$S(v[lane]), __builtin_copysign$f(1, v[lane]), 0 * v[lane]);
        v[lane] = pick_$S(has_infinity, limit, v[lane]);
    }
    double scale = SAFE_SCALE(v, $N);
    $T scaled = v * ($S)scale;
    double squares = SUM_OF_SQUARES(double, scaled, $N);
    double factor = 1 / __builtin_sqrt(pick_double(squares == 0, 1, squares));
    // Scaling up comes first and scaling down last, so that a small lane keeps its digits on the way.
    FOR_LANES(lane, $N) v[lane] = v[lane] * greatest_double(scale, 1) * factor * least_double(scale, 1);
    return v;
}

$T fast_normalize(Real v) {
    $F squares = SUM_OF_SQUARES($F, v, $N);
    return v * ($S)(1 / __builtin_sqrt$f(pick_$F(squares == 0, 1, squares)));
}
