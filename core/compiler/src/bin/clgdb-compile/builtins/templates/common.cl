// The common functions.

lanes $T max(Any x, Any y) { return greatest_$T(x, y); }
lanes $T min(Any x, Any y) { return least_$T(x, y); }
lanes $T clamp(Real x, Real low, Real high) { return __builtin_fmin$f(__builtin_fmax$f(x, low), high); }
lanes $T degrees(Real radians) { return ($F)57.29577951308232087680 * radians; }
lanes $T radians(Real degrees) { return ($F)0.01745329251994329577 * degrees; }
lanes $T step(Real edge, Real x) { return !(x < edge); }
lanes $T sign(Real x) { return pick_$T(x != x, 0, pick_$T(x == 0, x, __builtin_copysign$f(1, x))); }

lanes $T mix(Real x, Real y, Real a) {
    #pragma OPENCL FP_CONTRACT ON
    return ($F)x + (($F)y - x) * a;
}

lanes $T smoothstep(Real low, Real high, Real x) {
    $F t = __builtin_fmin$f(__builtin_fmax$f((($F)x - low) / (($F)high - low), 0), 1);
    return t * t * (3 - 2 * t);
}
