typedef int __attribute__((may_alias)) any_int_8;

kernel void work(
    global const uint *in_1,
    global uint *sums_2,
    local uint *tile_3,
    global uint *restrict clgdb_log,
    uint clgdb_launch,
    ulong2 in_1_extent,
    ulong2 sums_2_extent,
    ulong2 tile_3_extent,
    global ulong *clgdb_cells,
    local ulong *clgdb_local_cells,
    uint4 clgdb_stamp,
    ulong2 clgdb_start0,
    ulong2 clgdb_start1) {
    long in_1_offset, sums_2_offset, tile_3_offset, call_4, call1_6, arrayidx_7, idxprom_10, arrayidx2_11;
    long idxprom4_15, arrayidx5_16, idxprom6_18, arrayidx7_19, call10_24, arrayidx11_25;
    global char *in_1_base, *sums_2_base;
    ulong in_1_size, sums_2_size, tile_3_size;
    uint in_1_object, sums_2_object, tile_3_object;
    local char *tile_3_base;
    int conv_5, t_9, rem_12, add_14, t_17, t_20, add8_21, value_22;
    int t_23, value_26;
    bool cmp_13;
    in_1_offset = in_1_extent.y;
    in_1_base = (global char *)in_1 - in_1_offset;
    in_1_size = CLGDB_SIZE(in_1_extent.x);
    in_1_object = clgdb_argument(1, in_1_extent, CLGDB_ADDRESS(in_1));
    sums_2_offset = sums_2_extent.y;
    sums_2_base = (global char *)sums_2 - sums_2_offset;
    sums_2_size = CLGDB_SIZE(sums_2_extent.x);
    sums_2_object = clgdb_argument(5, sums_2_extent, CLGDB_ADDRESS(sums_2));
    tile_3_offset = 0;
    tile_3_base = (local char *)tile_3;
    tile_3_size = CLGDB_SIZE(tile_3_extent.x);
    tile_3_object = 9;
    clgdb_shadow clgdb_races[1];
    clgdb_open_shadow(clgdb_races, clgdb_cells, clgdb_local_cells, clgdb_stamp);
    clgdb_races->starts[0] = clgdb_start0.x;
    clgdb_races->starts[1] = clgdb_start1.x;
    #pragma unroll 1
    for (uint at = CLGDB_LOCAL_INDEX; at < clgdb_stamp.z; at += CLGDB_GROUP_SIZE) clgdb_local_cells[at] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    // work.cl:3
    call_4 = get_local_id((uint)0);
    conv_5 = (int)call_4;
    // work.cl:4
    call1_6 = get_global_id((uint)0);
    arrayidx_7 = (in_1_offset + call1_6 * 4l);
    t_9 = *(global any_int_8 *)(in_1_base + arrayidx_7);
    idxprom_10 = (long)conv_5;
    arrayidx2_11 = (tile_3_offset + idxprom_10 * 4l);
    *(local any_int_8 *)(tile_3_base + arrayidx2_11) = t_9;
    // work.cl:5
    clgdb_races->local_barriers++;
    barrier(CLK_LOCAL_MEM_FENCE);
    // work.cl:6
    rem_12 = conv_5 % 2;
    cmp_13 = rem_12 == 0;
    if (!cmp_13) goto block_1;
    // work.cl:7
    add_14 = conv_5 + 1;
    idxprom4_15 = (long)add_14;
    arrayidx5_16 = (tile_3_offset + idxprom4_15 * 4l);
    if ((clgdb_races->group != 0 || clgdb_record_access(CLGDB_LOG, clgdb_races, 0, 4, CLGDB_IN_LOCAL_MEMORY, 0, CLGDB_READ(1), arrayidx5_16, tile_3_size, tile_3_object, 4, 0, false)))
        t_17 = *(local any_int_8 *)(tile_3_base + arrayidx5_16);
    else t_17 = 0;
    idxprom6_18 = (long)conv_5;
    arrayidx7_19 = (tile_3_offset + idxprom6_18 * 4l);
    t_20 = *(local any_int_8 *)(tile_3_base + arrayidx7_19);
    add8_21 = t_20 + t_17;
    value_22 = add8_21;
    if (clgdb_record_access(CLGDB_LOG, clgdb_races, 0, 4, CLGDB_IN_LOCAL_MEMORY, 2, CLGDB_WRITE(1), arrayidx7_19, tile_3_size, tile_3_object, 4, (private char *)&value_22, true))
        *(local any_int_8 *)(tile_3_base + arrayidx7_19) = add8_21;
    block_1:;
    // work.cl:8
    clgdb_races->local_barriers++;
    barrier(CLK_LOCAL_MEM_FENCE);
    // work.cl:9
    t_23 = *(local any_int_8 *)(tile_3_base + tile_3_offset);
    call10_24 = get_group_id((uint)0);
    arrayidx11_25 = (sums_2_offset + call10_24 * 4l);
    value_26 = t_23;
    if (clgdb_record_access(CLGDB_LOG, clgdb_races, 1, 4, CLGDB_AMONG_ITEMS, 4, CLGDB_WRITE(2), arrayidx11_25, sums_2_size, sums_2_object, 4, (private char *)&value_26, true))
        *(global any_int_8 *)(sums_2_base + arrayidx11_25) = t_23;
    return;
}
