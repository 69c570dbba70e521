typedef struct { clgdb_fault guard_0; } clgdb_faults;
#define CLGDB_NO_FAULTS {{CLGDB_NEVER}}
typedef int __attribute__((may_alias)) any_int_11;
typedef float __attribute__((may_alias)) any_float_15;

kernel void work(
    global uint *out_1,
    global const uint *in_2,
    global const uint *columns_3,
    int n_4,
    global uint *restrict clgdb_log,
    uint clgdb_launch,
    ulong2 out_1_extent,
    ulong2 in_2_extent,
    ulong2 columns_3_extent) {
    long out_1_offset, in_2_offset, columns_3_offset, idxprom_9, arrayidx_10, idxprom1_13, arrayidx2_14, call_21;
    long arrayidx3_22;
    global char *out_1_base, *in_2_base, *columns_3_base;
    ulong out_1_size, in_2_size, columns_3_size;
    uint out_1_object, in_2_object, columns_3_object;
    float sum_5_next, sum_5, t_17, add_18;
    int k_6_next, k_6, t_12, inc_19;
    bool cmp_8, good_16, good_20;
    out_1_offset = out_1_extent.y;
    out_1_base = (global char *)out_1 - out_1_offset;
    out_1_size = CLGDB_SIZE(out_1_extent.x);
    out_1_object = clgdb_argument(1, out_1_extent, CLGDB_ADDRESS(out_1));
    in_2_offset = in_2_extent.y;
    in_2_base = (global char *)in_2 - in_2_offset;
    in_2_size = CLGDB_SIZE(in_2_extent.x);
    in_2_object = clgdb_argument(5, in_2_extent, CLGDB_ADDRESS(in_2));
    columns_3_offset = columns_3_extent.y;
    columns_3_base = (global char *)columns_3 - columns_3_offset;
    columns_3_size = CLGDB_SIZE(columns_3_extent.x);
    columns_3_object = clgdb_argument(9, columns_3_extent, CLGDB_ADDRESS(columns_3));
    clgdb_faults clgdb_pending[1] = {CLGDB_NO_FAULTS};
    sum_5_next = 0.0f;
    k_6_next = 0;
    {
        long bound0 = (long)n_4 - 1;
        long bound1 = bound0 + (1l);
        long bound2 = (0l) * (4l);
        long bound3 = bound0 * (4l);
        long bound4 = (long)(columns_3_offset) + bound2;
        long bound5 = (long)(columns_3_offset) + bound3;
        bool is_good = true;
        is_good &= bound1 >= -2147483648l;
        is_good &= bound1 < 2147483648l;
        is_good &= (0l) >= -2147483648l;
        is_good &= bound0 < 2147483648l;
        is_good &= (ulong)(bound4) < CLGDB_LIMIT(columns_3_size, columns_3_object, 4, CLGDB_NO_READS | CLGDB_SKEW(3));
        is_good &= (ulong)(bound5) < CLGDB_LIMIT(columns_3_size, columns_3_object, 4, CLGDB_NO_READS | CLGDB_SKEW(3));
        if (is_good) {
            #pragma unroll 4
            for (;;) {
                sum_5 = sum_5_next;
                k_6 = k_6_next;
                // work.cl:5
                cmp_8 = k_6 < n_4;
                if (!cmp_8) goto block_2;
                // work.cl:6
                idxprom_9 = (long)k_6;
                arrayidx_10 = (columns_3_offset + idxprom_9 * 4l);
                t_12 = *(global any_int_11 *)(columns_3_base + arrayidx_10);
                idxprom1_13 = (long)t_12;
                arrayidx2_14 = (in_2_offset + idxprom1_13 * 4l);
                good_16 = (ulong)(arrayidx2_14) < CLGDB_LIMIT(in_2_size, in_2_object, 4, CLGDB_SKEW(3));
                clgdb_pending->guard_0.offset = clgdb_pending->guard_0.has_failed ? clgdb_pending->guard_0.offset : arrayidx2_14;
                clgdb_pending->guard_0.has_failed |= (!good_16);
                if (good_16)
                    t_17 = *(global any_float_15 *)(in_2_base + arrayidx2_14);
                else t_17 = 0.0f;
                add_18 = sum_5 + t_17;
                // work.cl:5
                inc_19 = k_6 + 1;
                sum_5_next = add_18;
                k_6_next = inc_19;
            }
        }
    }
    #pragma unroll 1
    for (;;) {
        sum_5 = sum_5_next;
        k_6 = k_6_next;
        cmp_8 = k_6 < n_4;
        if (!cmp_8) goto block_2;
        // work.cl:6
        idxprom_9 = (long)k_6;
        arrayidx_10 = (columns_3_offset + idxprom_9 * 4l);
        if (((ulong)(arrayidx_10) < CLGDB_LIMIT(columns_3_size, columns_3_object, 4, CLGDB_NO_READS | CLGDB_SKEW(3)) || clgdb_examine(CLGDB_LOG, 3, arrayidx_10, columns_3_size, columns_3_object, 4, 3, CLGDB_NO_READS, columns_3_object / CLGDB_SKEW(1))))
            t_12 = *(global any_int_11 *)(columns_3_base + arrayidx_10);
        else t_12 = 0;
        idxprom1_13 = (long)t_12;
        arrayidx2_14 = (in_2_offset + idxprom1_13 * 4l);
        good_20 = (ulong)(arrayidx2_14) < CLGDB_LIMIT(in_2_size, in_2_object, 4, CLGDB_SKEW(3));
        clgdb_pending->guard_0.offset = clgdb_pending->guard_0.has_failed ? clgdb_pending->guard_0.offset : arrayidx2_14;
        clgdb_pending->guard_0.has_failed |= (!good_20);
        if (good_20)
            t_17 = *(global any_float_15 *)(in_2_base + arrayidx2_14);
        else t_17 = 0.0f;
        add_18 = sum_5 + t_17;
        // work.cl:5
        inc_19 = k_6 + 1;
        sum_5_next = add_18;
        k_6_next = inc_19;
    }
    block_2:;
    // work.cl:7
    call_21 = get_global_id((uint)0);
    arrayidx3_22 = (out_1_offset + call_21 * 4l);
    if (((ulong)(arrayidx3_22) < CLGDB_LIMIT(out_1_size, out_1_object, 4, CLGDB_NO_WRITES | CLGDB_SKEW(3)) || clgdb_examine(CLGDB_LOG, 6, arrayidx3_22, out_1_size, out_1_object, 4, 3, CLGDB_NO_WRITES, out_1_object / CLGDB_SKEW(1))))
        *(global any_float_15 *)(out_1_base + arrayidx3_22) = sum_5;
    if (clgdb_pending->guard_0.has_failed || ((in_2_object & (CLGDB_NO_READS)) && clgdb_pending->guard_0.offset != CLGDB_NEVER))
        clgdb_examine(CLGDB_LOG, 0, clgdb_pending->guard_0.offset, in_2_size, in_2_object, 4, 3, CLGDB_NO_READS, -(long)clgdb_pending->guard_0.has_failed);
    return;
}
