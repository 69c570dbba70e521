constant sampler_t clgdb_false_clamp_nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void work(
    read_only image2d_t in_1,
    write_only image2d_t out_2,
    sampler_t given_3,
    global uint *restrict clgdb_log,
    uint clgdb_launch,
    uint in_1_word,
    uint out_2_word,
    uint given_3_word) {
    long call_4, call1_7;
    int conv_5, conv2_8;
    int2 vecinit_6, vecinit3_9, sub_10;
    bool overflows_11;
    float4 call4_12, call5_13, t_14, add_15;
    clgdb_values clgdb_bad[1] = {{{0}}};
    // work.cl:5
    call_4 = get_global_id((uint)0);
    conv_5 = (int)call_4;
    vecinit_6 = (int2)conv_5;
    call1_7 = get_global_id((uint)1);
    conv2_8 = (int)call1_7;
    vecinit3_9 = vecinit_6, vecinit3_9.s1 = conv2_8;
    // work.cl:2
    // work.cl:6
    sub_10 = as_int2((as_uint2(vecinit3_9) - as_uint2(((int2)(1)))));
    overflows_11 = any(((((int2)vecinit3_9) ^ ((int2)((int2)(1)))) & (((int2)vecinit3_9) ^ as_int2(as_uint2(((int2)vecinit3_9)) - as_uint2(((int2)((int2)(1))))))) < (int2)0);
    clgdb_bad->sites[0] |= -(uint)overflows_11 & 1u << 0;
    if (!(in_1_word & 0x400000) || 0xfffcfffcfffcfffcul >> 32 & 1)
        clgdb_report(CLGDB_LOG, 1, in_1_word, 32, 0, 0);
    call4_12 = read_imagef(in_1, clgdb_false_clamp_nearest, sub_10);
    if (!(in_1_word & 0x400000) || 0xfffcfffcfffcfffcul >> given_3_word & 1)
        clgdb_report(CLGDB_LOG, 2, in_1_word, given_3_word, 0, 0);
    if ((!(given_3_word & 1) || ((uint)vecinit3_9.s0 < (uint)get_image_width(in_1) && (uint)vecinit3_9.s1 < (uint)get_image_height(in_1)) || clgdb_report(CLGDB_LOG, 3, in_1_word, vecinit3_9.s0, vecinit3_9.s1, 0)))
        call5_13 = read_imagef(in_1, given_3, vecinit3_9);
    else call5_13 = ((float4)0);
    t_14 = call5_13.s2103;
    add_15 = call4_12 + t_14;
    if (!(out_2_word & 0x400000))
        clgdb_report(CLGDB_LOG, 4, out_2_word, 0, 0, 0);
    if ((((uint)vecinit3_9.s0 < (uint)get_image_width(out_2) && (uint)vecinit3_9.s1 < (uint)get_image_height(out_2)) || clgdb_report(CLGDB_LOG, 5, out_2_word, vecinit3_9.s0, vecinit3_9.s1, 0)))
        write_imagef(out_2, vecinit3_9, add_15);
    clgdb_report_values(CLGDB_LOG, clgdb_bad);
    return;
}
