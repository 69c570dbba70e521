// Correct kernels that look as if they were not.
#include "case.h"

typedef struct { char tag; int value; short rank; } record;
typedef struct { global int *values; int length; } view;
typedef struct { int length; int items[1]; } list;
typedef struct __attribute__((packed)) { char tag; int value; } tight;

record made(int value) { record r; r.tag = 1; r.value = value; r.rank = 2; return r; }
int last_of(const view *v) { return v->values[v->length - 1]; }

KERNEL(unwritten_memory_only_copied) {
    scratch[ME] = fresh[ID];
    LOCAL_BARRIER;
    out[ID] = scratch[15 - ME];
}

KERNEL(unwritten_tail_computed_and_ignored) {
    if (ME < 10)
        scratch[ME] = ID;
    LOCAL_BARRIER;
    int sum = scratch[ME] + (ME > 0 ? scratch[ME - 1] : 0);
    LOCAL_BARRIER;
    scratch[ME] = max(sum, 3);
    if (ME < 10)
        out[ID] = scratch[ME];
}

KERNEL(struct_returned_with_padding) {
    if (ID < 20)
        ((global record *)out)[ID] = made(ID);
}

KERNEL(word_built_from_masked_parts) {
    uint word;
    word = (word & 0xffff0000) | ID;
    out[ID] = word << 16;
    word = (word & 0x0000ffff) | n << 16;
    data[ID] = word + 1;
}

KERNEL(signed_vector_wraps_as_an_unsigned_one) {
    int4 big = INT_MAX - ID;
    out[ID] = as_int4(as_uint4(big) * 3u).x;
}

KERNEL(unwritten_lanes_left_out) {
    float8 wide;
    wide.lo = (float4)(ID);
    uchar3 small;
    small.x = small.y = small.z = 2;
    out[ID] = sin(wide * 2).s3 + convert_float3(small).y + shuffle(wide, (uint2)(0, 3)).y + select(wide.s7, 1.0f, n);
}

KERNEL(pointer_leaves_its_buffer_and_comes_back) {
    global int *from_one = in - 1, *end = &in[n];
    out[ID] = from_one[ID + 1] + end[-1];
}

KERNEL(pointer_kept_in_a_struct_or_an_integer) {
    view v = {in, n};
    out[ID] = last_of(&v) + *(global int *)((ulong)in + 4 * ID);
}

ulong distance_between(global int *from, global int *to) {
    return (ulong)to - (ulong)from;
}

KERNEL(integer_that_leads_to_another_buffer) {
    ulong here = (ulong)data - (ulong)in, kept[] = {here};
    global int *first = (global int *)((ulong)in + here), *second = (global int *)((ulong)in + kept[0]);
    out[ID] = first[ID] + second[ID] + *(global int *)((ulong)in + distance_between(in, data));
}

KERNEL(integer_that_holds_one_address_after_another) {
    ulong earlier = 0, latest = 0;
    for (int turn = 0; turn < 4; turn++) {
        earlier = latest;
        latest = (ulong)(turn % 2 ? in : data);
        if (earlier)
            out[ID] = ((global int *)earlier)[ID] + ((global int *)latest)[ID];
    }
}

constant char letters[129] = "abc", more_letters[129] = "def";

KERNEL(private_memory_aligned_by_its_address) {
    char bytes[129] = {0}, more[129] = {0}, *at = ME % 2 ? bytes : more;
    int16 sum = *(int16 *)(((size_t)at + 63) & ~63);
    while ((size_t)at % 64)
        at++;
    out[ID] = sum.s0 + (*(int16 *)at).s0;
}

KERNEL(constant_memory_aligned_by_its_address) {
    constant char *text = ME % 2 ? letters : more_letters;
    out[ID] = (*(constant int16 *)(text + (-(size_t)text & 63))).s0;
}

KERNEL(own_lane_of_a_vector_by_its_subscript) {
    global int4 *four = (global int4 *)fresh + ID / 4;
    (*four)[ID % 4] = ID;
    out[ID] = 2 * (*four)[ID % 4];
}

#define SIXTEEN(...) FOUR(FOUR(__VA_ARGS__))
#define FOUR(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__

int after_many(SIXTEEN(SIXTEEN(long)), int *kept) {
    return kept[1];
}

KERNEL(private_array_after_more_arguments_than_can_be_followed) {
    int own[2] = {ID, 1};
    out[ID] = after_many(SIXTEEN(SIXTEEN(0)), own);
}

KERNEL(private_arrays_kept_across_a_barrier) {
    int a[2] = {1}, b[2] = {2};
    struct { int *first, *end; } both = {a, b + 2};
    LOCAL_BARRIER;
    out[ID] = both.first[1] + both.end[-2];
}

typedef struct node { struct node *next; int value; } node;

int sum_from_here(node *rest) {
    node own = {rest, 1};
    int sum = 0;
    for (node *at = &own; at; at = at->next)
        sum += at->value;
    return sum;
}

int sum_twice(node *rest) {
    node own = {rest, 2};
    return sum_from_here(&own) + sum_from_here(&own) + own.next->value;
}

KERNEL(list_through_the_variables_of_several_calls) {
    node last = {0, 5};
    out[ID] = sum_twice(&last) + sum_twice(&last);
}

KERNEL(private_address_through_a_union) {
    int own[4] = {1};
    union { int *pointer; ulong address; } both = {.address = (ulong)own + 4};
    int first = *both.pointer;
    both.address += 8;
    out[ID] = first + *both.pointer;
}

KERNEL(kept_pointer_that_has_strayed_into_another_buffer) {
    long distance = ((long)data - (long)in) / 4;
    view v = {in + distance, 0};
    out[ID] = v.values[ID - distance];
}

KERNEL(kept_pointer_to_the_end_of_an_array) {
    local int first[32], second[32];
    first[31 - ME] = second[ME] = ME;
    struct { local int *end, *start; } ends = {first + 32, second};
    out[ID] = ends.end[-1 - ME] + ends.start[ME];
}

typedef struct { int *begin, *end; } range;

int last_by_end(int seed) {
    int first[4] = {seed, 1, 2, 3}, second[4] = {4, 5, 6, seed};
    range both[2] = {{first, first + 4}, {second, second + 4}};
    return both[0].end[-1] + both[1].end[-1] + both[0].begin[3] + both[1].begin[3];
}

int through_small(int seed) {
    int small[2] = {seed, 1};
    range kept = {small, 0};
    return kept.begin[1];
}

int through_large(int seed) {
    int large[64] = {seed};
    int sum = 0;
    for (int start = 0; start < 64; start++) {
        range kept = {(int *)((ulong)large + 4 * start), 0};
        sum += kept.begin[63 - start] + kept.begin[-start];
    }
    return sum;
}

KERNEL(kept_pointers_to_the_ends_of_private_arrays) {
    out[ID] = last_by_end(ID);
}

KERNEL(kept_pointer_to_where_another_variable_was) {
    out[ID] = through_small(ID) + through_large(ID);
}

KERNEL(matrix_filled_through_its_first_row) {
    local int tile[4][4];
    tile[0][ME] = ID;
    LOCAL_BARRIER;
    out[ID] = tile[ME % 4][ME / 4] + ((global list *)in)->items[ME] + ((global tight *)in)[ME].value;
}

KERNEL(neighbouring_bytes) {
    ((global uchar *)data)[ID] += ID;
    ((local short *)scratch)[ME] = ID;
}

KERNEL(flag_set_and_read_back) {
    data[0] = 1;
    out[ID] = data[0];
}

KERNEL(float_added_with_an_exchange_loop) {
    volatile global int *total = data;
    int seen;
    do
        seen = *total;
    while (atomic_cmpxchg(total, seen, as_int(as_float(seen) + 1)) != seen);
}

KERNEL(slots_handed_out_by_a_counter) {
    out[atomic_inc(data)] = ID;
}

KERNEL(results_through_pointers_of_builtins) {
    float whole, cosine;
    int exponent;
    float sum = fract(ID * 0.3f, &whole) + sincos(1.0f, &cosine) + frexp(5.0f, &exponent);
    out[ID] = sum + whole + cosine + exponent;
}

KERNEL(division_behind_its_guard) {
    out[ID] = (in[ID] != 0 ? n / in[ID] : 0) + (1.0f / in[ID] > 1);
}

KERNEL(swizzled_stores_beside_other_work_items) {
    global int4 *four = (global int4 *)fresh + ID / 4;
    if (ID % 4 == 0)
        four->wx = ID;
    if (ID % 4 == 1)
        four->zy = ID;
    GLOBAL_BARRIER;
    out[ID] = fresh[ID] + 1;
}

KERNEL(colour_packed_with_an_unwritten_alpha) {
    float4 colour;
    colour.xyz = ID;
    uchar4 bytes = convert_uchar4_sat_rte(clamp(colour * 2, 0.0f, 255.0f));
    uint word = bytes.w << 24 | bytes.z << 16 | bytes.y << 8 | bytes.x;
    uint swapped = rotate(word & 0x00ff00ff, 24u) | rotate(word, 8u) & 0x00ff00ff;
    short4 wide = abs_diff(convert_short4(bytes), (short4)3) > (ushort4)1 ? hadd(convert_short4(bytes), (short4)1) : (short4)0;
    out[ID] = (word & 0xffffff) + (swapped >> 8) + (as_uint(add_sat(bytes, (uchar4)1)) << 8) + wide.z + max(bytes, (uchar)4).y;
}

KERNEL(bit_stream_through_an_unwritten_register) {
    ulong pending;
    int count = 0;
    for (int i = 0; i < 5; i++) {
        pending = pending << 5 | in[i] & 31;
        count += 5;
        if (count >= 8)
            data[ID] += (uchar)(pending >> (count -= 8));
    }
    out[ID] = pending & (1 << count) - 1;
}

KERNEL(nibbles_filled_one_by_one) {
    for (int i = 0; i < 8; i++)
        fresh[ID] = fresh[ID] << 4 | i;
    uchar own[4];
    for (int i = 0; i < 8; i++)
        own[i / 2] = i % 2 ? own[i / 2] & 0x0f | i << 4 : own[i / 2] & 0xf0 | i;
    out[ID] = fresh[ID] * 3 + own[ID % 4];
}

KERNEL(tag_chosen_by_its_low_bits) {
    union { uint word; uchar bytes[4]; float real; } both;
    both.bytes[0] = ID;
    switch (both.word & 3) {
    case 1: out[ID] = in[both.word % 64];
    }
    both.bytes[3] = ID;
    data[ID] = (as_int(both.real) < 0) + signbit(both.real) + (as_uint(-both.real) >> 31) + (as_uint(fabs(both.real)) >> 24);
}

KERNEL(sign_taken_from_a_partly_written_float) {
    uint word;
    word |= 1u << 31;
    out[ID] = copysign(2.0f, as_float(word)) + clz(word) + copysign((float4)1, as_float4((uint4)word)).y;
}

KERNEL(vector_choice_leaves_unwritten_lanes_out) {
    int4 half_set, other = ID;
    half_set.xy = ID;
    float4 real = as_float4(half_set);
    int4 chosen = (int4)(-1, -1, 0, 0) ? half_set : other;
    out[ID] = dot(convert_float4(chosen), bitselect(real, (float4)1, as_float4((int4)(0, 0, -1, -1))));
}

KERNEL(each_work_item_has_a_lane) {
    local int4 whole, rows[2];
    local struct { int count; int3 sums; } record;
    global int4 *own = (global int4 *)data + GROUP;
    if (ME < 4)
        whole[ME] = ME;
    if (ME == 0) {
        rows[1].x = record.sums.z = 1;
        whole.x++, rows[1].x -= 2, --record.sums.z, own->x += 1;
    }
    if (ME == 1) {
        rows[1].yw = record.sums.xy = 2;
        whole.y++, rows[1].yw <<= 1, record.sums.xy += 1, own->yz++;
    }
    LOCAL_BARRIER;
    out[ID] = whole.x + whole.w + rows[1].x + rows[1].w + record.sums.y + record.sums.z;
}

KERNEL(halves_carry_unwritten_lanes) {
    global half *own = (global half *)fresh + 32 * GROUP;
    if (ME > 0)
        return;
    float2 two;
    float3 three;
    float4 four;
    float8 eight;
    two.x = three.x = four.x = eight.s0 = in[ID];
    vstore_half2_rtp(two, 0, own);
    vstorea_half3_rtz(three, 1, own);
    vstore_half4(four, 2, own);
    vstore_half_rtn(four.y, 12, own);
    vstorea_half8_rtn(eight, 2, own);
    vstore_half8(vloada_half8(2, own), 3, own);
    vstore4(vload_half4(2, own), GROUP, (global float *)data);
    out[ID] = vload_half(0, own) + vloada_half3(1, own).x + vload_half2(4, own).x + vload_half(24, own);
}

KERNEL(annotated_variable) {
    int value __attribute__((annotate("any text"))) = in[ID];
    out[ID] = value;
}
