typedef float __attribute__((may_alias)) any_float_6;

kernel void work(
    global const uint *in_1,
    global uint *out_2,
    global uint *restrict clgdb_log,
    uint clgdb_launch,
    ulong2 in_1_extent,
    ulong2 out_2_extent,
    global uint *in_1_map,
    ulong in_1_map_start,
    global uint *out_2_map,
    ulong out_2_map_start) {
    local uint work_tile_3[20] __attribute__((aligned(16)));
    long in_1_offset, out_2_offset, call_4, arrayidx_5, call1_8, and_9, arrayidx2_10, idxprom_15;
    long arrayidx3_16, idxprom5_21, arrayidx6_22, call7_26, arrayidx8_27;
    global char *in_1_base, *out_2_base;
    ulong in_1_size, out_2_size;
    uint in_1_object, out_2_object;
    float t_7, best_11_next, best_11, t_17, best_19_next, t_23, best_19, t_25;
    int k_12_next, t_13_next, k_12, t_13, t_20_next, t_20, inc_24;
    bool cmp_14, cmp4_18;
    in_1_offset = in_1_extent.y;
    in_1_base = (global char *)in_1 - in_1_offset;
    in_1_size = CLGDB_SIZE(in_1_extent.x);
    in_1_object = clgdb_argument(1, in_1_extent, CLGDB_ADDRESS(in_1));
    out_2_offset = out_2_extent.y;
    out_2_base = (global char *)out_2 - out_2_offset;
    out_2_size = CLGDB_SIZE(out_2_extent.x);
    out_2_object = clgdb_argument(5, out_2_extent, CLGDB_ADDRESS(out_2));
    clgdb_values clgdb_bad[1] = {{{0}}};
    clgdb_bad->maps[0] = in_1_map, clgdb_bad->starts[0] = in_1_map_start;
    clgdb_bad->maps[1] = out_2_map, clgdb_bad->starts[1] = out_2_map_start;
    #pragma unroll 1
    for (uint at = CLGDB_LOCAL_INDEX; at < ((uint)64ul + 3) / 4; at += CLGDB_GROUP_SIZE) ((local char *)(((local char *)&work_tile_3) + 64ul))[at] = -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    // work.cl:5
    call_4 = get_global_id((uint)0);
    arrayidx_5 = (in_1_offset + call_4 * 4l);
    if (((ulong)(arrayidx_5) < CLGDB_LIMIT(in_1_size, in_1_object, 4, 0) || clgdb_examine(CLGDB_LOG, 0, arrayidx_5, in_1_size, in_1_object, 4, 0, 0, in_1_object / CLGDB_SKEW(1))) && (!(in_1_object & CLGDB_HAS_GAPS) || clgdb_note(clgdb_bad, clgdb_test_map_once((clgdb_bad->maps[0]), (clgdb_bad->starts[0]) + arrayidx_5, 4, 4), 3, in_1_object, arrayidx_5)))
        t_7 = *(global any_float_6 *)(in_1_base + arrayidx_5);
    else t_7 = 0.0f;
    call1_8 = get_local_id((uint)0);
    and_9 = call1_8 & 15l;
    arrayidx2_10 = and_9 * 4l;
    if (((((local char *)(((local char *)&work_tile_3) + 64ul + (uint)arrayidx2_10 / 4))[0] = 0, true)))
        *(local any_float_6 *)(((local char *)&work_tile_3) + arrayidx2_10) = t_7;
    // work.cl:6
    barrier(CLK_LOCAL_MEM_FENCE);
    best_11_next = 0.0f;
    k_12_next = 0;
    t_13_next = 0;
    for (;;) {
        best_11 = best_11_next;
        k_12 = k_12_next;
        t_13 = t_13_next;
        // work.cl:7
        cmp_14 = k_12 < 16;
        if (!cmp_14) goto block_2;
        // work.cl:8
        idxprom_15 = (long)k_12;
        arrayidx3_16 = idxprom_15 * 4l;
        if (((clgdb_bad->sites[0] |= (((local char *)(((local char *)&work_tile_3) + 64ul + (uint)arrayidx3_16 / 4))[0]) & 1u << 0, true)))
            t_17 = *(local any_float_6 *)(((local char *)&work_tile_3) + arrayidx3_16);
        else t_17 = 0.0f;
        cmp4_18 = t_17 > 0.0f;
        best_19_next = best_11;
        t_20_next = t_13;
        if (!cmp4_18) goto block_4;
        idxprom5_21 = (long)k_12;
        arrayidx6_22 = idxprom5_21 * 4l;
        if (((clgdb_bad->sites[0] |= (((local char *)(((local char *)&work_tile_3) + 64ul + (uint)arrayidx6_22 / 4))[0]) & 1u << 1, true)))
            t_23 = *(local any_float_6 *)(((local char *)&work_tile_3) + arrayidx6_22);
        else t_23 = 0.0f;
        best_19_next = t_23;
        t_20_next = 1;
        block_4:;
        best_19 = best_19_next;
        t_20 = t_20_next;
        // work.cl:7
        inc_24 = k_12 + 1;
        best_11_next = best_19;
        k_12_next = inc_24;
        t_13_next = t_20;
    }
    block_2:;
    // work.cl:9
    clgdb_note_used(clgdb_bad, t_13 ? 0 : CLGDB_ALL, 7, 6, 0);
    t_25 = best_11;
    call7_26 = get_global_id((uint)0);
    arrayidx8_27 = (out_2_offset + call7_26 * 4l);
    if (((ulong)(arrayidx8_27) < CLGDB_LIMIT(out_2_size, out_2_object, 4, 0) || clgdb_examine(CLGDB_LOG, 9, arrayidx8_27, out_2_size, out_2_object, 4, 0, 0, out_2_object / CLGDB_SKEW(1))) && (!(out_2_object & CLGDB_HAS_GAPS) || clgdb_set_map((clgdb_bad->maps[1]), (clgdb_bad->starts[1]) + arrayidx8_27, 4, 4)))
        *(global any_float_6 *)(out_2_base + arrayidx8_27) = t_25;
    clgdb_report_values(CLGDB_LOG, clgdb_bad);
    return;
}
