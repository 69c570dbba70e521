// Kernels for tests/programs/stepping/launch.c, which gives each in[i] = i.

// It is right only where a sub-group runs in lock-step.
void add_neighbour(local int *sums, int me, int distance) {
    if (me % 16 < distance)
        sums[me] += sums[me + distance];
}

kernel void unsynchronised(global int *out, global const int *in) {
    local int sums[64];
    int me = get_local_id(0);
    sums[me] = in[get_global_id(0)];
    for (int distance = 8; distance > 0; distance /= 2)
        add_neighbour(sums, me, distance);
    // The work-items leave this loop at different times, and must meet again behind it.
    for (int turn = 0;; turn++) {
        if (turn == me % 4)
            break;
        sums[me] += me % 16 == 3 ? 1000 : 0;
    }
    out[get_global_id(0)] = sums[me / 16 * 16] + sums[me / 16 * 16 + 3] / 1000 * 10000;
}

// Each gives every work-item 496, where a sub-group of 32 runs in lock-step.
kernel void bound_is_volatile(global int *out, global const int *in) {
    volatile local int terms[32], count;
    int me = get_local_id(0), sum = 0;
    terms[me] = me;
    count = 32;
    if (me == 0) {
        for (int at = 0; at < count; at++)
            sum += terms[at];
        terms[0] = sum;
    }
    out[me] = terms[0];
}

kernel void continues(global int *out, global const int *in) {
    local int turns[32];
    int me = get_local_id(0), turn = 0, sum = 0;
    while (turn < 31) {
        sum += turn++ ? turns[me ^ 1] : 31;
        if (me % 2) {
            turns[me] = turn;
            continue;
        }
        turns[me] = turn;
    }
    out[me] = sum;
}

kernel void shifts_structs(global int *out, global const int *in) {
    local struct { int value, others[2]; } row[33];
    int me = get_local_id(0);
    row[me].value = me;
    row[me + 1] = row[me];
    out[me] = row[me + 1].value - me + 496;
}

kernel void waits_for_a_later_one(global int *out, global const int *in) {
    volatile local int flag;
    flag = 0;
    if (get_local_id(0) == 0)
        while (!flag)
            ;
    flag = 496;
    out[get_local_id(0)] = flag;
}

kernel void copies(global int *out, global const int *in) {
    local int tile[32];
    int weights[4] = {1, 2, 3, 4};                          // @initialiser
    event_t done = async_work_group_copy(tile, in, 32, 0); // @copy
    wait_group_events(1, &done);
    out[get_global_id(0)] = weights[tile[0]];
}

kernel void locked(global int *out, global const int *in) {
    local int lock, total;
    lock = total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (atomic_cmpxchg(&lock, 0, 1) != 0)
        ;
    total += in[get_global_id(0)];
    atomic_xchg(&lock, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = total;
}

kernel void tickets(global int *out, global const int *in) {
    out[get_global_id(0)] = atomic_inc(out + get_global_size(0));
}

kernel void overruns(global int *out, global const int *in) {
    int id = get_global_id(0);
    out[id] = in[get_group_id(0) == 2 ? id + 1000 : id] + 1; // @overrun
}

kernel void costly(global int *out, global const int *in) { // @entry
    local int tile[32 * 32];
    int id = get_global_id(0), me = get_local_id(0);
    tile[me * 32] = in[id];                                  // @conflict
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = in[me * 32];                                   // @scattered
    if (me % 2 == 0)                                         // @divergent
        sum += tile[0];                                      // @half
    if (id < 0)                                              // @uniform
        sum = 0;                                             // @never
    out[id] = sum;                                           // @store
}

#ifdef __NV_CL_C_VERSION
kernel void assembly(global int *out, global const int *in) {
    uint a = in[get_global_id(0)] * 0x9e3779b1u, b = ~a * 77, c = a >> 7, r[10], low, high;
    asm("lop3.b32 %0, %1, %2, %3, 0xe8;" : "=r"(r[0]) : "r"(a), "r"(b), "r"(c));
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(r[1]) : "r"(a), "r"(b), "r"(c));
    asm("dp4a.s32.u32 %0, %1, %2, %3;" : "=r"(r[2]) : "r"(a), "r"(b), "r"(c));
    asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(r[3]) : "r"(a), "r"(b), "r"(c));
    asm("bfe.u32 %0, %1, %2, 9;" : "=r"(r[4]) : "r"(a), "r"(c & 31));
    asm volatile("shfl.sync.down.b32 %0, %1, 3, 0x181f, -1;" : "=r"(r[5]) : "r"(a));
    asm volatile("{ .reg .pred p; .reg .b32 t; shfl.sync.up.b32 t|p, %1, 1, 0, -1; mov.b32 %0, 5; @p mov.b32 %0, t; }"
                 : "=r"(r[6]) : "r"(a));
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"((ulong)a * b));
    asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(low) : "r"(b));
    asm volatile("addc.u32 %0, %1, 0;" : "=r"(r[7]) : "r"(high));
    asm("mov.u32 %0, %%laneid;" : "=r"(r[8])); // @lane
    float old;
    out[get_global_id(0)] = as_int(2.5f);
    asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(out + get_global_id(0)), "f"(1.0f) : "memory");
    r[9] = low + (uint)(old * 10 + as_float(out[get_global_id(0)]) * 100);
    uint hash = 0;
    for (int at = 0; at < 10; at++)
        hash = hash * 31 + r[at];
    out[get_global_id(0)] = hash % 1000000;
}

kernel void hides_a_register(global int *out, global const int *in) {
    asm("{ .reg .u32 x; mov.u32 x, 1; { .reg .u32 x; mov.u32 x, 2; } mov.u32 %0, x; }" : "=r"(*out));
}

kernel void converts_a_literal(global int *out, global const int *in) {
    asm("mov.f32 %0, 0d3FF0000000000000;" : "=f"(*(global float *)out));
}
#endif
