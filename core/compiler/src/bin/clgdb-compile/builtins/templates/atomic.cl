// Atomic functions and fences: those of OpenCL 1.x, which are relaxed, and those of C11.

#define RELAXED __ATOMIC_RELAXED

$T atomic_add|atomic_sub|atomic_and|atomic_or|atomic_xor|atomic_min|atomic_max
        |atom_add|atom_sub|atom_and|atom_or|atom_xor|atom_min|atom_max(Integer1 *p, Integer1 value) {
    return __atomic_fetch_$operation(p, value, RELAXED);
}

$T atomic_inc|atom_inc(Integer1 *p) { return __atomic_fetch_add(p, 1, RELAXED); }
$T atomic_dec|atom_dec(Integer1 *p) { return __atomic_fetch_sub(p, 1, RELAXED); }

$T atomic_xchg|atom_xchg(Any1 *p, Any1 value) {
    return from_bits_$T(__atomic_exchange_n(($space $U *)p, bits_$T(value), RELAXED));
}

$T atomic_cmpxchg|atom_cmpxchg(Integer1 *p, Integer1 expected, Integer1 value) {
    __atomic_compare_exchange_n(p, &expected, value, false, RELAXED, RELAXED);
    return expected;
}

#define ACQUIRE __ATOMIC_ACQUIRE
#define RELEASE __ATOMIC_RELEASE
#define ACQUIRE_RELEASE __ATOMIC_ACQ_REL
#define SEQUENTIAL __ATOMIC_SEQ_CST
#define GROUP_SCOPE 1
#define DEVICE_SCOPE 2

// The operation runs with the strongest order. Only the race check goes by its own.
#define ORDERED(order, scope, operation, ...) (__clgdb_order(order, order, scope), operation(__VA_ARGS__, SEQUENTIAL))

#define EXCHANGE_IF(p, expected, value, order) __atomic_compare_exchange_n(p, expected, value, false, order, order)

void atomic_init(Any1 *p, Any1 value) { *p = value; }
$T atomic_load(Any1 *p, ...) { return from_bits_$T(ORDERED($order, $visibility, __atomic_load_n, ($space $U *)p)); }

void atomic_store(Any1 *p, Any1 value, ...) {
    ORDERED($order, $visibility, __atomic_store_n, ($space $U *)p, bits_$T(value));
}

$T atomic_exchange(Any1 *p, Any1 value, ...) {
    return from_bits_$T(ORDERED($order, $visibility, __atomic_exchange_n, ($space $U *)p, bits_$T(value)));
}

bool atomic_compare_exchange_strong|atomic_compare_exchange_weak(Any1 *p, Any1 *expected, Any1 value, ...) {
    $U found = bits_$T(*expected);
    __clgdb_order($order, $failure, $visibility);
    if (EXCHANGE_IF(($space $U *)p, &found, bits_$T(value), SEQUENTIAL))
        return true;
    *expected = from_bits_$T(found);
    return false;
}

$T atomic_fetch_add|atomic_fetch_sub|atomic_fetch_and|atomic_fetch_or|atomic_fetch_xor|atomic_fetch_min
        |atomic_fetch_max(Integer1 *p, Integer1 value, ...) {
    return ORDERED($order, $visibility, __atomic_fetch_$operation, p, ($T)value);
}

// cl_ext_float_atomics.
$T atomic_fetch_add|atomic_fetch_sub|atomic_fetch_min|atomic_fetch_max(Real1 *p, Real1 value, ...) {
    $U old = ORDERED(RELAXED, $visibility, __atomic_load_n, ($space $U *)p), next;
    do next = bits_$T(combine_$T($OPERATION, from_bits_$T(old), value));
    while (!ORDERED($order, $visibility, EXCHANGE_IF, ($space $U *)p, &old, next));
    return from_bits_$T(old);
}

bool atomic_flag_test_and_set(int *flag, ...) { return ORDERED($order, $visibility, __atomic_exchange_n, flag, 1); }
void atomic_flag_clear(int *flag, ...) { ORDERED($order, $visibility, __atomic_store_n, flag, 0); }

void mem_fence(uint flags) { __clgdb_fence(flags, ACQUIRE_RELEASE, GROUP_SCOPE, true); }
void read_mem_fence(uint flags) { __clgdb_fence(flags, ACQUIRE, GROUP_SCOPE, true); }
void write_mem_fence(uint flags) { __clgdb_fence(flags, RELEASE, GROUP_SCOPE, true); }
void atomic_work_item_fence(uint flags, ...) { __clgdb_fence(flags, $order, $visibility, false); }
