// NVIDIA's PTX instructions, for inline assembly. Each takes its operands as words, and is named after its opcode.

#define PTX ulong a, ulong b, ulong c, ulong d
#define F32(word) __builtin_astype((uint)(word), float)
#define F64(word) __builtin_astype(word, double)
#define WORD(real) __builtin_astype((float)(real), uint)

extern ulong __ptx_mov_b16(PTX) { return (ushort)a; }
extern ulong __ptx_mov_b32(PTX) { return (uint)a; }
extern ulong __ptx_mov_u32(PTX) { return (uint)a; }
extern ulong __ptx_mov_s32(PTX) { return (uint)a; }
extern ulong __ptx_mov_f32(PTX) { return (uint)a; }
extern ulong __ptx_mov_b64(PTX) { return a; }
extern ulong __ptx_mov_u64(PTX) { return a; }
extern ulong __ptx_pack_b32(PTX) { return (uint)b << 16 | (ushort)a; }
extern ulong __ptx_pack_b64(PTX) { return b << 32 | (uint)a; }
extern ulong __ptx_unpack_b32(PTX) { return (ulong)((uint)a >> 16) << 32 | (ushort)a; }
extern ulong __ptx_unpack_b64(PTX) { return a; }
extern ulong __ptx_laneid(PTX) { return get_sub_group_local_id(); }
extern ulong __ptx_selp_b32(PTX) { return pick_uint(c & 1, a, b); }
extern ulong __ptx_selp_u32(PTX) { return pick_uint(c & 1, a, b); }
extern ulong __ptx_selp_b64(PTX) { return pick_ulong(c & 1, a, b); }
extern ulong __ptx_selp_s32(PTX) { return pick_uint(c & 1, a, b); }
extern ulong __ptx_selp_f32(PTX) { return pick_uint(c & 1, a, b); }
extern ulong __ptx_setp_eq_u32(PTX) { return (uint)a == (uint)b; }
extern ulong __ptx_setp_ne_u32(PTX) { return (uint)a != (uint)b; }
extern ulong __ptx_setp_lt_u32(PTX) { return (uint)a < (uint)b; }
extern ulong __ptx_setp_le_u32(PTX) { return (uint)a <= (uint)b; }
extern ulong __ptx_setp_gt_u32(PTX) { return (uint)a > (uint)b; }
extern ulong __ptx_setp_ge_u32(PTX) { return (uint)a >= (uint)b; }
extern ulong __ptx_setp_eq_s32(PTX) { return (int)a == (int)b; }
extern ulong __ptx_setp_ne_s32(PTX) { return (int)a != (int)b; }
extern ulong __ptx_setp_lt_s32(PTX) { return (int)a < (int)b; }
extern ulong __ptx_setp_le_s32(PTX) { return (int)a <= (int)b; }
extern ulong __ptx_setp_gt_s32(PTX) { return (int)a > (int)b; }
extern ulong __ptx_setp_ge_s32(PTX) { return (int)a >= (int)b; }

extern ulong __ptx_and_b32(PTX) { return (uint)(a & b); }
extern ulong __ptx_or_b32(PTX) { return (uint)(a | b); }
extern ulong __ptx_xor_b32(PTX) { return (uint)(a ^ b); }
extern ulong __ptx_not_b32(PTX) { return ~(uint)a; }
extern ulong __ptx_shl_b32(PTX) { return (uint)(a << least_uint(b, 32)); }
extern ulong __ptx_shr_u32(PTX) { return (ulong)(uint)a >> least_uint(b, 32); }
extern ulong __ptx_shr_b32(PTX) { return (ulong)(uint)a >> least_uint(b, 32); }
extern ulong __ptx_shr_s32(PTX) { return (uint)((long)(int)a >> least_uint(b, 32)); }
extern ulong __ptx_popc_b32(PTX) { return __builtin_popcount(a); }
extern ulong __ptx_brev_b32(PTX) { return __builtin_bitreverse32(a); }
extern ulong __ptx_clz_b32(PTX) { return __builtin_clzl(a << 32 | 1ul << 31); }
extern ulong __ptx_shf_l_wrap_b32(PTX) { return (b << 32 | (uint)a) << (c & 31) >> 32; }
extern ulong __ptx_shf_r_wrap_b32(PTX) { return (uint)((b << 32 | (uint)a) >> (c & 31)); }
extern ulong __ptx_shf_l_clamp_b32(PTX) { return (b << 32 | (uint)a) << least_uint(c, 32) >> 32; }
extern ulong __ptx_shf_r_clamp_b32(PTX) { return (uint)((b << 32 | (uint)a) >> least_uint(c, 32)); }

static ulong ptx_field(ulong length) { return (1ul << least_uint(length & 255, 32)) - 1; }
extern ulong __ptx_bfe_u32(PTX) { return (ulong)(uint)a >> least_uint(b & 255, 32) & ptx_field(c); }
extern ulong __ptx_bfi_b32(PTX) {
    ulong start = least_uint(c & 255, 32), mask = ptx_field(d) << start;
    return (uint)(b & ~mask | a << start & mask);
}

// Each bit of the table `d` is the result for one combination of the three inputs.
extern ulong __ptx_lop3_b32(PTX) {
    ulong result = 0;
    FOR_LANES(row, 8) result |= -(d >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return (uint)result;
}

// Each four bits of `c` choose a byte, or with their highest bit that byte's sign.
extern ulong __ptx_prmt_b32(PTX) {
    ulong bytes = b << 32 | (uint)a, result = 0;
    FOR_LANES(lane, 4) {
        char chosen = bytes >> (c >> 4 * lane & 7) * 8;
        result |= (ulong)(uchar)(chosen >> (c >> 4 * lane + 3 & 1) * 7) << 8 * lane;
    }
    return result;
}

#define PTX_DP4A(A, B) (uint)(c + (A)a * (B)b + (A)(a >> 8) * (B)(b >> 8) + (A)(a >> 16) * (B)(b >> 16) + (A)(a >> 24) * (B)(b >> 24))
extern ulong __ptx_dp4a_u32_u32(PTX) { return PTX_DP4A(uchar, uchar); }
extern ulong __ptx_dp4a_u32_s32(PTX) { return PTX_DP4A(uchar, char); }
extern ulong __ptx_dp4a_s32_u32(PTX) { return PTX_DP4A(char, uchar); }
extern ulong __ptx_dp4a_s32_s32(PTX) { return PTX_DP4A(char, char); }

#define PTX_PRODUCT ((ulong)(uint)a * (uint)b)
extern ulong __ptx_add_u32(PTX) { return (uint)(a + b); }
extern ulong __ptx_add_s32(PTX) { return (uint)(a + b); }
extern ulong __ptx_add_u64(PTX) { return a + b; }
extern ulong __ptx_sub_u32(PTX) { return (uint)(a - b); }
extern ulong __ptx_sub_s32(PTX) { return (uint)(a - b); }
extern ulong __ptx_mul_lo_u32(PTX) { return (uint)PTX_PRODUCT; }
extern ulong __ptx_mul_lo_s32(PTX) { return (uint)PTX_PRODUCT; }
extern ulong __ptx_mad_lo_s32(PTX) { return (uint)(PTX_PRODUCT + c); }
extern ulong __ptx_mul_hi_u32(PTX) { return PTX_PRODUCT >> 32; }
extern ulong __ptx_mul_wide_u32(PTX) { return PTX_PRODUCT; }
extern ulong __ptx_mad_lo_u32(PTX) { return (uint)(PTX_PRODUCT + c); }
extern ulong __ptx_mad_hi_u32(PTX) { return (uint)((PTX_PRODUCT >> 32) + c); }
extern ulong __ptx_mad_wide_u32(PTX) { return PTX_PRODUCT + c; }

// A work-item's carry lasts from one piece of assembly to the next. Its slot lies behind those of the collective functions.
static uint ptx_carry_slot(void) { return 2 * get_local_size(0) * get_local_size(1) * get_local_size(2) + get_local_linear_id(); }
#define PTX_CARRY __clgdb_slot_get(ptx_carry_slot())
static ulong ptx_carrying(ulong sum) {
    __clgdb_slot_set(ptx_carry_slot(), sum >> 32 & 1);
    return (uint)sum;
}
extern ulong __ptx_add_cc_u32(PTX) { return ptx_carrying((ulong)(uint)a + (uint)b); }
extern ulong __ptx_addc_cc_u32(PTX) { return ptx_carrying(PTX_CARRY + (uint)a + (uint)b); }
extern ulong __ptx_addc_u32(PTX) { return (uint)(PTX_CARRY + a + b); }
extern ulong __ptx_sub_cc_u32(PTX) { return ptx_carrying((ulong)(uint)a - (uint)b); }
extern ulong __ptx_subc_cc_u32(PTX) { return ptx_carrying((ulong)(uint)a - (uint)b - PTX_CARRY); }
extern ulong __ptx_subc_u32(PTX) { return (uint)(a - b - PTX_CARRY); }
extern ulong __ptx_mad_lo_cc_u32(PTX) { return ptx_carrying((ulong)(uint)PTX_PRODUCT + (uint)c); }
extern ulong __ptx_mad_hi_cc_u32(PTX) { return ptx_carrying((PTX_PRODUCT >> 32) + (uint)c); }
extern ulong __ptx_madc_lo_cc_u32(PTX) { return ptx_carrying(PTX_CARRY + (uint)PTX_PRODUCT + (uint)c); }
extern ulong __ptx_madc_hi_cc_u32(PTX) { return ptx_carrying(PTX_CARRY + (PTX_PRODUCT >> 32) + (uint)c); }
extern ulong __ptx_madc_lo_u32(PTX) { return (uint)(PTX_CARRY + PTX_PRODUCT + c); }
extern ulong __ptx_madc_hi_u32(PTX) { return (uint)(PTX_CARRY + (PTX_PRODUCT >> 32) + c); }

extern ulong __ptx_add_f32(PTX) { return WORD(F32(a) + F32(b)); }
extern ulong __ptx_mul_f32(PTX) { return WORD(F32(a) * F32(b)); }
extern ulong __ptx_fma_f32(PTX) { return WORD(__builtin_fmaf(F32(a), F32(b), F32(c))); }
extern ulong __ptx_rcp_f32(PTX) { return WORD(1 / F32(a)); }
extern ulong __ptx_cvt_f32_f16(PTX) { return WORD(__builtin_astype((ushort)a, half)); }
extern ulong __ptx_cvt_f16_f32(PTX) { return __builtin_astype((half)F32(a), ushort); }

extern ulong __ptx_atom_add_f32(PTX) { return WORD(__atomic_fetch_add((global float *)a, F32(b), RELAXED)); }
extern ulong __ptx_red_add_f32(PTX) { return __atomic_fetch_add((global float *)a, F32(b), RELAXED), 0; }
extern ulong __ptx_atom_add_f64(PTX) { return bits_double(__atomic_fetch_add((global double *)a, F64(b), RELAXED)); }
extern ulong __ptx_red_add_f64(PTX) { return __atomic_fetch_add((global double *)a, F64(b), RELAXED), 0; }
extern ulong __ptx_atom_add_u32(PTX) { return __atomic_fetch_add((global uint *)a, b, RELAXED); }
extern ulong __ptx_red_add_u32(PTX) { return __atomic_fetch_add((global uint *)a, b, RELAXED), 0; }

// `c` has the last lane that counts, and above that the mask of the lanes' segment. The result's upper half tells whether
// the source lane was in range.
#define PTX_LANE ((int)get_sub_group_local_id())
#define PTX_SEGMENT ((int)c >> 8 & 31)
#define PTX_EDGE (PTX_LANE & PTX_SEGMENT | (int)c & 31 & ~PTX_SEGMENT)
static ulong ptx_shuffle(ulong value, int source, bool is_in_range) {
    return (ulong)is_in_range << 32 | exchange_uint(SUB_GROUP, value, pick_int(is_in_range, source, PTX_LANE));
}
extern ulong __ptx_shfl_up_b32(PTX) { return ptx_shuffle(a, PTX_LANE - (b & 31), PTX_LANE - (int)(b & 31) >= PTX_EDGE); }
extern ulong __ptx_shfl_down_b32(PTX) { return ptx_shuffle(a, PTX_LANE + (b & 31), PTX_LANE + (b & 31) <= PTX_EDGE); }
extern ulong __ptx_shfl_bfly_b32(PTX) { return ptx_shuffle(a, PTX_LANE ^ b & 31, (PTX_LANE ^ b & 31) <= PTX_EDGE); }
extern ulong __ptx_shfl_idx_b32(PTX) {
    int source = PTX_LANE & PTX_SEGMENT | b & 31 & ~PTX_SEGMENT;
    return ptx_shuffle(a, source, source <= PTX_EDGE);
}
