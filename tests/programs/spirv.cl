// Kernels for launch.c, whose SPIR-V has forms that clang does not give for the host.

// The host passes each of these vectors in its own way.
kernel void vectors(global int *out, global const int *in) {
    int i = get_global_id(0);
    float2 two = fmax((float2)(in[i], 3), 2.0f);
    char3 three = add_sat((char3)(in[i], 100, -100), (char3)(100));
    short2 pair = max((short2)(in[i], -4), (short2)(5, -9));
    long8 eight = mul_hi((long8)((long)in[i] << 40), (long8)(1L << 30));
    int4 signs = isless((float4)(in[i]), (float4)(1, 3, 5, 7));
    out[i] = two.x + two.y + three.x + three.y + three.z + pair.x + pair.y + eight.s7 + signs.y + any(signs);
}

// Groups share these words, through the functions of OpenCL 1.x.
kernel void tallies(global int *out, global const int *in) {
    atomic_add(out, in[get_global_id(0)]);
    atomic_max(out + 1, get_global_id(0));
    for (int old = 0, seen; (seen = atomic_cmpxchg(out + 2, old, old + 2)) != old;)
        old = seen;
}

// An optimiser makes a memset of this loop.
kernel void clears(global int *out, global const int *in) {
    for (int i = 0, end = in[15] + 3; i < end; i++)
        out[i] = 0;
}

kernel void overruns(global int *out, global const int *in) {
    int i = get_global_id(0);
    out[i] = in[i + 2]; // @overrun
}

kernel void divides(global int *out, global const int *in) { out[get_global_id(0)] = 100 / in[get_global_id(0)]; }

// An optimiser takes the lane first, and tests the index then.
kernel void picks(global int *out, global const int *in) {
    int i = get_global_id(0);
    int2 pair = vload2(2, in);
    out[i] = i < 2 ? pair[i] : 0;
}

#ifdef __SPIR__
void __assert_fail(constant char *condition, int line);

kernel void asserts(global int *out, global const int *in) {
    int i = get_global_id(0);
    if (!(in[i] < 9))
        __assert_fail("in[i] < 9", __LINE__); // @assert
}
#elif defined(cl_clgdb_virtual_device)
// As the translator names what SYCL's group algorithms become.
int __attribute__((overloadable)) work_group_reduce_mul(int), __attribute__((overloadable)) work_group_reduce_bitwise_or(int),
    __attribute__((overloadable)) work_group_reduce_logical_and(int), __attribute__((overloadable)) work_group_scan_exclusive_mul(int);

kernel void folds(global int *out, global const int *in) {
    int own = in[get_global_id(0)] + 1;
    out[get_global_id(0)] = work_group_reduce_mul(own) * 10000 + work_group_reduce_bitwise_or(own) * 100
        + work_group_reduce_logical_and(own) * 10 + work_group_scan_exclusive_mul(own);
}
#endif
