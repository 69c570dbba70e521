constant uint clgdb_barrier_slots[] = {0, 0};
typedef int __attribute__((may_alias)) any_int_11;

kernel void work(
    global uint *out_1,
    int n_2,
    global uint *restrict clgdb_log,
    uint clgdb_launch,
    ulong2 out_1_extent) {
    local uint work_tile_3[16] __attribute__((aligned(16)));
    long out_1_offset, call_4, call1_6, conv2_7, idxprom_9, arrayidx_10, idxprom4_13, arrayidx5_14;
    long call6_16, arrayidx7_17;
    global char *out_1_base;
    ulong out_1_size;
    uint out_1_object;
    int conv_5, xor_12, t_15;
    bool cmp_8;
    out_1_offset = out_1_extent.y;
    out_1_base = (global char *)out_1 - out_1_offset;
    out_1_size = CLGDB_SIZE(out_1_extent.x);
    out_1_object = clgdb_argument(1, out_1_extent, CLGDB_ADDRESS(out_1));
    local clgdb_ballot clgdb_group;
    clgdb_member clgdb_me = {CLGDB_RUNNING};
    clgdb_open(&clgdb_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (;;) {
        if (clgdb_me.phase != 0 || clgdb_me.stop == 0) goto meet;
        if (clgdb_me.stop == 1) goto after_barrier_1;
        // work.cl:4
        call_4 = get_local_id((uint)0);
        conv_5 = (int)call_4;
        // work.cl:5
        call1_6 = get_global_id((uint)0);
        conv2_7 = (long)n_2;
        cmp_8 = (ulong)call1_6 >= (ulong)conv2_7;
        if (!cmp_8) goto block_1;
        goto block_3;
        block_1:;
        // work.cl:7
        idxprom_9 = (long)conv_5;
        arrayidx_10 = idxprom_9 * 4l;
        if (((ulong)(arrayidx_10) < CLGDB_LIMIT(64ul, 2, 4, 0) || clgdb_report(CLGDB_LOG, 1, 2, arrayidx_10, 0, 0)))
            *(local any_int_11 *)(((local char *)&work_tile_3) + arrayidx_10) = conv_5;
        // work.cl:8
        clgdb_me.stop = 1;
        clgdb_me.turns = 0;
        goto meet;
        after_barrier_1:;
        clgdb_me.stop = CLGDB_RUNNING;
        // work.cl:9
        xor_12 = conv_5 ^ 1;
        idxprom4_13 = (long)xor_12;
        arrayidx5_14 = idxprom4_13 * 4l;
        if (((ulong)(arrayidx5_14) < CLGDB_LIMIT(64ul, 2, 4, 0) || clgdb_report(CLGDB_LOG, 4, 2, arrayidx5_14, 0, 0)))
            t_15 = *(local any_int_11 *)(((local char *)&work_tile_3) + arrayidx5_14);
        else t_15 = 0;
        call6_16 = get_global_id((uint)0);
        arrayidx7_17 = (out_1_offset + call6_16 * 4l);
        if (((ulong)(arrayidx7_17) < CLGDB_LIMIT(out_1_size, out_1_object, 4, CLGDB_NO_WRITES | CLGDB_SKEW(3)) || clgdb_examine(CLGDB_LOG, 7, arrayidx7_17, out_1_size, out_1_object, 4, 3, CLGDB_NO_WRITES, out_1_object / CLGDB_SKEW(1))))
            *(global any_int_11 *)(out_1_base + arrayidx7_17) = t_15;
        block_3:;
        clgdb_me.stop = 0;
        meet:;
        clgdb_vote(&clgdb_group, &clgdb_me);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (clgdb_count_votes(CLGDB_LOG, &clgdb_group, &clgdb_me, clgdb_barrier_slots)) return;
    }
}
