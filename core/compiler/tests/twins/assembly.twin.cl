constant uint const_work_state_3[2] __attribute__((aligned(8))) = {
    0x1, 0x0
};
typedef uint __attribute__((may_alias)) any_uint_4;
typedef int __attribute__((may_alias)) any_int_7;
constant uint shifts_20[4] __attribute__((aligned(16))) = {
    0x7, 0xc, 0x11, 0x16
};

CLGDB_STATIC void mix_9(CLGDB_LOG_PARAMETERS, long state_13_offset, private char * state_13_base, ulong state_13_size, uint state_13_object, int word_14) {
    bool cmp_15;
    int t_16, and_17, t_21, t_22;
    long idxprom_18, arrayidx2_19;
    // work.cl:5
    cmp_15 = word_14 != 0;
    if (!cmp_15) goto block_1;
    // work.cl:6
    t_16 = *(private any_int_7 *)(state_13_base + state_13_offset);
    and_17 = word_14 & 3;
    idxprom_18 = (long)(uint)and_17;
    arrayidx2_19 = idxprom_18 * 4l;
    t_21 = *(constant any_int_7 *)(((constant char *)&shifts_20) + arrayidx2_19);
    __asm__("shf.l.wrap.b32 %0, %1, %1, %2;" : "=r"(t_22) : "r"(t_16), "r"(t_21) : );
    *(private any_int_7 *)(state_13_base + (state_13_offset + 4l)) = t_22;
    block_1:;
    return;
}

kernel void work(
    global uint *words_1,
    global uint *restrict clgdb_log,
    uint clgdb_launch,
    ulong2 words_1_extent) {
    private int state_2[2] __attribute__((aligned(8)));
    long words_1_offset, call_5, arrayidx_6, call2_11, arrayidx3_12;
    global char *words_1_base;
    ulong words_1_size;
    uint words_1_object;
    int t_8, t_10;
    words_1_offset = words_1_extent.y;
    words_1_base = (global char *)words_1 - words_1_offset;
    words_1_size = CLGDB_SIZE(words_1_extent.x);
    words_1_object = clgdb_argument(1, words_1_extent, CLGDB_ADDRESS(words_1));
    // work.cl:10
    #pragma unroll
    for (int at = 0; at < 2; at++) ((private any_uint_4 *)((private char *)&state_2))[at] = ((constant any_uint_4 *)((constant char *)&const_work_state_3))[at];
    // work.cl:11
    call_5 = get_global_id((uint)0);
    arrayidx_6 = (words_1_offset + call_5 * 4l);
    if (((ulong)(arrayidx_6) < CLGDB_LIMIT(words_1_size, words_1_object, 4, CLGDB_NO_READS | CLGDB_SKEW(3)) || clgdb_examine(CLGDB_LOG, 0, arrayidx_6, words_1_size, words_1_object, 4, 3, CLGDB_NO_READS, words_1_object / CLGDB_SKEW(1))))
        t_8 = *(global any_int_7 *)(words_1_base + arrayidx_6);
    else t_8 = 0;
    mix_9(CLGDB_LOG, 0, ((private char *)&state_2), 8ul, 6, t_8);
    // work.cl:12
    t_10 = *(private any_int_7 *)(((private char *)&state_2) + 4l);
    call2_11 = get_global_id((uint)0);
    arrayidx3_12 = (words_1_offset + call2_11 * 4l);
    if (((ulong)(arrayidx3_12) < CLGDB_LIMIT(words_1_size, words_1_object, 4, CLGDB_NO_WRITES | CLGDB_SKEW(3)) || clgdb_examine(CLGDB_LOG, 3, arrayidx3_12, words_1_size, words_1_object, 4, 3, CLGDB_NO_WRITES, words_1_object / CLGDB_SKEW(1))))
        *(global any_int_7 *)(words_1_base + arrayidx3_12) = t_10;
    return;
}
