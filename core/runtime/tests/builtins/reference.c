/* The error of a math function's result, measured in long double. math.rs fills in the cases. */
#define _GNU_SOURCE
#include <math.h>
#include <stddef.h>

static long double exact_sinpi(long double x) {
    long double fraction = remainderl(x, 1);
    if (fraction == 0)
        return copysignl(0, x);
    return sinl(M_PIl * fraction) * (fmodl(x - fraction, 2) == 0 ? 1 : -1);
}

static long double exact_cospi(long double x) {
    long double distance = fabsl(remainderl(x, 2));
    return sinl(M_PIl * (0.5L - distance));
}

static long double exact_rootn(long double x, int n) {
    if (n == 0 || (x < 0 && n % 2 == 0))
        return NAN;
    return copysignl(powl(fabsl(x), 1.0L / n), n % 2 ? x : 1);
}

static long double exact(size_t function, long double x, long double y, long double z, int n) {
    switch (function) { /* CASES */ }
    return NAN;
}

/* NaN, infinities and the sign of a zero must be just right. */
double error_in_ulps(size_t function, unsigned bits, const double *arguments, int n, double result) {
    int digits = bits == 16 ? 11 : bits == 32 ? 24 : 53, top = bits == 16 ? 16 : bits == 32 ? 128 : 1024;
    long double expected = exact(function, arguments[0], arguments[1], arguments[2], n);
    if (isnan(expected) || isnan(result))
        return isnan(expected) && isnan(result) ? 0 : INFINITY;
    if (!signbit(expected) != !signbit(result))
        return INFINITY;
    /* Infinity stands for the first number past the largest. */
    long double limit = ldexpl(1, top);
    long double wanted = fminl(fabsl(expected), limit), found = fminl(fabsl(result), limit);
    int exponent = wanted < ldexpl(1, 2 - top) ? 2 - top : ilogbl(wanted);
    return fabsl(found - wanted) / ldexpl(1, (exponent == top ? top - 1 : exponent) - digits + 1);
}
