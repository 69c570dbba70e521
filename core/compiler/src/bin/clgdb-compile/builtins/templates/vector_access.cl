// vload and vstore. Each access has the size and the alignment that the specification gives it.

// The value of type `Value` at `address`, which is aligned to `count` of its own scalars.
#define AT(Value, space, address, count) (*({ \
    typedef Value __attribute__((aligned(sizeof(*(address)) * count))) Aligned; \
    (space Aligned *)(address); }))

// A vector of three is four wide, so its lanes are moved as a pair and a single.
#define LOAD3(Pair, Triple, space, address, count) \
    (Triple)(AT(Pair, space, address, count), (address)[2])
#define STORE3(Pair, space, address, count, value) \
    (AT(Pair, space, address, count) = (value).xy, (address)[2] = (value).z)

$S$n vloadn(ulong offset, Any1 *p) {
    p += offset * $stride;
    #if $n == 3
        return LOAD3($S2, $S3, $space, p, 1);
    #else
        return AT($S$n, $space, p, 1);
    #endif
}

void vstoren(Any value, ulong offset, Any1 *p) {
    p += offset * $stride;
    #if $n == 3
        STORE3($S2, $space, p, 1, value);
    #else
        AT($T, $space, p, 1) = value;
    #endif
}

float vload_half(ulong offset, half *p) { return p[offset]; }
void vstore_half(Real1 value, ulong offset, half *p) { p[offset] = to_half_$T(value, $rounding); }

float$n vload_halfn(ulong offset, half *p) {
    p += offset * $stride;
    #if $n == 3
        half3 value = LOAD3(half2, half3, $space, p, $alignment);
    #else
        half$n value = AT(half$n, $space, p, $alignment);
    #endif
    return __builtin_convertvector(value, float$n);
}

void vstore_halfn(Real value, ulong offset, half *p) {
    half$n rounded = 0;
    FOR_LANES(lane, $n) rounded[lane] = to_half_$S(value[lane], $rounding);
    p += offset * $stride;
    #if $n == 3
        STORE3(half2, $space, p, $alignment, rounded);
    #else
        AT(half$n, $space, p, $alignment) = rounded;
    #endif
}
