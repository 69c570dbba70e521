// The math functions. half is computed as float. Outside the hottest functions float is computed as double.

lanes $T ceil|fabs|floor|rint|round|sqrt|trunc(Real x) { return __builtin_$name$f(x); }
lanes $T copysign|fmax|fmin(Real x, Real y) { return __builtin_$name$f(x, y); }
lanes $T rsqrt(Real x) { return 1 / __builtin_sqrt$f(x); }
lanes $T recip(Real x) { return 1 / x; }
lanes $T divide(Real x, Real y) { return x / y; }
lanes $T fdim(Real x, Real y) { return pick_$T(x <= y, 0, x - y); }

// In float, the sum would be rounded twice.
lanes half fma(half a, half b, half c) { return (double)a * (double)b + (double)c; }
lanes $T fma(Real a, Real b, Real c) { return __builtin_fma$f(a, b, c); }

$T mad(Real a, Real b, Real c) {
    #pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

lanes $T cos|exp|exp2|log|log2|sin(Real x) { return clgdb_host_$name$f(x); }

// These results hold for any NaN, but the C library keeps a signalling one.
lanes $T pow(Real x, Real y) { return pick_$T((x == 1) | (y == 0), 1, clgdb_host_pow$f(x, y)); }
lanes $T pown(Real x, int n) { return pick_$T(n == 0, 1, clgdb_host_pow(x, n)); }
lanes $T hypot(Real x, Real y) {
    int is_infinite = (__builtin_fabs$f(x) == INFINITY) | (__builtin_fabs$f(y) == INFINITY);
    return pick_$T(is_infinite, INFINITY, clgdb_host_hypot(x, y));
}

lanes $T acos|acosh|acospi|asin|asinh|asinpi|atan|atanh|atanpi|cbrt|cosh|cospi|erf|erfc|exp10|expm1|lgamma
        |log10|log1p|logb|sinh|sinpi|tan|tanh|tanpi|tgamma(Real x) {
    return clgdb_host_$name(x);
}

lanes $T atan2|atan2pi|fmod|powr|remainder(Real x, Real y) { return clgdb_host_$name(x, y); }
lanes $T ldexp|rootn(Real x, int n) { return clgdb_host_$name(x, n); }
lanes int ilogb(Real x) { return clgdb_host_ilogb(x); }

lanes $T maxmag(Real x, Real y) {
    $F x_size = __builtin_fabs$f(x), y_size = __builtin_fabs$f(y);
    return pick_$T(x_size > y_size, x, pick_$T(y_size > x_size, y, __builtin_fmax$f(x, y)));
}

lanes $T minmag(Real x, Real y) {
    $F x_size = __builtin_fabs$f(x), y_size = __builtin_fabs$f(y);
    return pick_$T(x_size < y_size, x, pick_$T(y_size < x_size, y, __builtin_fmin$f(x, y)));
}

static $T quiet_nan_$T($U code) { return from_bits_$T(bits_$T(__builtin_nanf("")) | code & ($U)-1 >> 1); }
lanes half nan(ushort code) { return quiet_nan_half(code); }
lanes float nan(uint code) { return quiet_nan_float(code); }
lanes double nan(ulong code) { return quiet_nan_double(code); }

lanes $T nextafter(Real x, Real y) {
    $U outward = (y > x) == (x > 0);
    $T next = from_bits_$T(bits_$T(x) + 2 * outward - 1);
    next = pick_$T(x == 0, __builtin_copysign$f(from_bits_$T(1), y), next);
    return pick_$T(x != x, x, pick_$T((x == y) | (y != y), y, next));
}

lanes $T fract(Real x, Real *whole) {
    *whole = __builtin_floor$f(x);
    $T below_one = from_bits_$T(bits_$T(1) - 1);
    $T part = least_$T(x - *whole, below_one);
    return pick_$T((x == 0) | is_infinite_$T(x), __builtin_copysign$f(0, x), part);
}

lanes $T modf(Real x, Real *whole) {
    *whole = __builtin_trunc$f(x);
    return __builtin_copysign$f(pick_$T(is_infinite_$T(x), 0, x - *whole), x);
}

lanes $T frexp(Real x, int *exponent) {
    *exponent = clgdb_host_frexp_exponent(x);
    return clgdb_host_ldexp(x, -*exponent);
}

lanes $T lgamma_r(Real x, int *sign) {
    *sign = clgdb_host_gamma_sign(x);
    return clgdb_host_lgamma(x);
}

lanes $T remquo(Real x, Real y, int *quotient) {
    *quotient = clgdb_host_low_quotient(x, y);
    return clgdb_host_remainder(x, y);
}

lanes $T sincos(Real x, Real *cosine) {
    *cosine = clgdb_host_cos$f(x);
    return clgdb_host_sin$f(x);
}
