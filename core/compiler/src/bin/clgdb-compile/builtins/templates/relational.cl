// The relational functions, and shuffles.

lanes bool isequal(Real x, Real y) { return x == y; }
lanes bool isnotequal(Real x, Real y) { return x != y; }
lanes bool isgreater(Real x, Real y) { return x > y; }
lanes bool isgreaterequal(Real x, Real y) { return x >= y; }
lanes bool isless(Real x, Real y) { return x < y; }
lanes bool islessequal(Real x, Real y) { return x <= y; }
lanes bool islessgreater(Real x, Real y) { return (x < y) | (x > y); }
lanes bool isordered(Real x, Real y) { return (x == x) & (y == y); }
lanes bool isunordered(Real x, Real y) { return (x != x) | (y != y); }
lanes bool isfinite(Real x) { return __builtin_fabs$f(x) < INFINITY; }
lanes bool isinf(Real x) { return is_infinite_$T(x); }
lanes bool isnan(Real x) { return x != x; }
lanes bool signbit(Real x) { return has_sign_$T(x); }

lanes bool isnormal(Real x) {
    $U exponent = bits_$T(x) & bits_$T(INFINITY);
    return (exponent != 0) & (exponent != bits_$T(INFINITY));
}

int any|all(Integer1 x) { return x < 0; }

int any(Integer x) {
    $S joined = 0;
    FOR_LANES(lane, $N) joined |= x[lane];
    return joined < 0;
}

int all(Integer x) {
    $S joined = -1;
    FOR_LANES(lane, $N) joined &= x[lane];
    return joined < 0;
}

// A scalar chooses by being zero, and a vector's lane by its top bit.
lanes $T select(Any a, Any b, Integer c) { return pick_$T($N == 1 ? c != 0 : ($I)c < 0, b, a); }

lanes $T bitselect(Any a, Any b, Any c) {
    return from_bits_$T(bits_$T(a) & ~bits_$T(c) | bits_$T(b) & bits_$T(c));
}

#define LANES(vector) (sizeof(vector) / sizeof(vector[0]))

$S$M shuffle(Any x, Integer mask) {
    $S$M result = 0;
    FOR_LANES(lane, $M) result[lane] = x[mask[lane] & LANES(x) - 1];
    return result;
}

$S$M shuffle2(Any x, Any y, Integer mask) {
    $S$M result = 0;
    FOR_LANES(lane, $M) {
        uint index = mask[lane] & LANES(x) - 1;
        result[lane] = pick_$S(mask[lane] & LANES(x), y[index], x[index]);
    }
    return result;
}
