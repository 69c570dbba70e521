// Words of which only some bits are written. Each correct twin uses just those.
#include "case.h"

// Only the bits of `mask` are written in the result.
#define PARTLY(type, name, mask, value) type name; name = (name & ~(type)(mask)) | ((value) & (type)(mask))

// expect: this condition depends on fresh[0]
KERNEL(flag_in_a_buffer) {
    fresh[ID] |= 1;
    fresh[ID] &= ~4;
    if ((fresh[ID] & EITHER(7, 5)) == 1) // <-- here
        out[ID] = 1;
}

uint with_field(uint word, uint at, uint value) { return word & ~(7u << at) | value << at; }

// expect: the value written to out[0] is computed from fresh[0]
KERNEL(fields_in_a_buffer) {
    uint word = fresh[ID];
    word = with_field(word, 3, ID % 8);
    fresh[ID] = word;
    fresh[ID] = bitselect(fresh[ID], n, 0x600);
    fresh[ID] ^= (fresh[ID] ^ n) & 0x40;
    out[ID] = (fresh[ID] >> 3 & EITHER(31, 15)) + (fresh[ID] & 0x600); // <-- here
}

// expect: the value written to out[0] is computed from fresh[0]
KERNEL(masked_into_another_buffer) {
    out[ID] = EITHER(fresh, in)[ID] & 0xff; // <-- here
}

// expect: the value written to fresh[0] is computed from fresh[0]
KERNEL(checksum_never_cleared) {
    EITHER(, fresh[ID] ^= fresh[ID]);
    fresh[ID] ^= in[ID] & 0xff; // <-- here
}

// expect: the private variable mask
KERNEL(mask_never_cleared) {
    uint mask;
    for (int i = 0; i < EITHER(31, 32); i++)
        mask = mask << 1 | in[i] & 1;
    out[ID] = mask; // <-- here
}

// expect: an uninitialised part of the local memory given for scratch
KERNEL(flags_in_local_and_private_arrays) {
    uchar own[4];
    own[ID % 4] |= 2;
    scratch[ME] = scratch[ME] & ~3 | own[ID % 4] & 2; // <-- here
    LOCAL_BARRIER;
    if ((scratch[15 - ME] & EITHER(7, 3)) == 2)
        out[ID] = 1;
}

// expect: the private variable word
KERNEL(shifts_and_casts) {
    PARTLY(int, word, 0x80000ff0, ID);
    out[ID] = (uchar)(word >> 4) + (word >> 31) + ((long)word >> 32) + as_uchar4(word << EITHER(5, 4)).y; // <-- here
}

// expect: the private variable word
KERNEL(carries) {
    PARTLY(uint, word, 0xff0f, ID);
    uint sum = (word & EITHER(0xfff, 0xf7f)) + 0x10;
    out[ID] = (sum & 0xf0f) + ((word - 1) & 0xf); // <-- here
}

// expect: the private variable high
KERNEL(packed_by_arithmetic) {
    uchar high, low = ID;
    uint word = high * 256 + low, other = mad24(high, 256, n);
    out[ID] = word % EITHER(512, 256) + (high * 768 + low) % 256u + (other & 0xff) + high * (n - 64); // <-- here
}

// expect: this condition depends on the private variable word
KERNEL(equality) {
    PARTLY(uint, word, 0x10, 0x10);
    if (word != 0 && word != EITHER(0x11, 0x01)) // <-- here
        out[ID] = 1;
}

// expect: this condition depends on the private variable word
KERNEL(order) {
    PARTLY(int, word, ~0xf, -32);
    if (word < 0 && (uint)word > 5 && word <= EITHER(-18, -17)) // <-- here
        out[ID] = 1;
}

// expect: the private variable unset
KERNEL(choice_between_equal_bits) {
    int unset;
    out[ID] = select(ID * 2, ID * 2 + 1, unset) >> EITHER(0, 1); // <-- here
}

// expect: the private variable word
KERNEL(rotated) {
    PARTLY(uint, word, 0x1f, ID);
    uint4 four = rotate((uint4)(word), (uint4)(3));
    uint16 many = rotate((uint16)(word), (uint16)(3));
    uint2 two = rotate((uint2)(word), (uint2)(3));
    out[ID] = (four.y | many.sa | two.y | rotate(word, EITHER(4u, 3u))) & 0xf8; // <-- here
}

// expect: the private variable high
KERNEL(upsampled_and_converted) {
    ushort high;
    uint word = upsample(high, (ushort)ID);
    ulong4 wide = convert_ulong4(upsample((ushort4)(high), (ushort4)(ID)));
    out[ID] = convert_ushort(word) + (wide.z >> 32) + convert_uchar4(wide >> EITHER(9, 8)).w; // <-- here
}

// expect: this condition depends on the private variable lanes
KERNEL(any_and_all) {
    int4 lanes;
    char8 small;
    PARTLY(int, sign, 0x80000000, -1);
    lanes.x = EITHER(0, -1);
    lanes.z = small.s5 = 0;
    if (any(sign) && !all(small) && !all(lanes) && any(lanes)) // <-- here
        out[ID] = 1;
}

// expect: the private variable alpha
KERNEL(bounded) {
    int alpha;
    int4 four = clamp((int4)(alpha), (int4)0, (int4)255);
    out[ID] = min((uint)alpha, 0u) + (four.y >> 8) + (clamp(alpha, 0, EITHER(256, 255)) >> 8); // <-- here
}

// expect: the private variable word
KERNEL(leading_zeros) {
    PARTLY(uint, word, 0xff000000, EITHER(0, 1 << 24));
    out[ID] = clz(word); // <-- here
}

// expect: the private variable order
KERNEL(shuffled_by_low_bits) {
    PARTLY(uint4, order, EITHER(1, 3), (uint4)(ID));
    out[ID] = shuffle(vload4(0, in), order).y; // <-- here
}

// expect: the private array words
KERNEL(through_vload_and_vstore) {
    uint words[4];
    vstore4(vload4(0, words) | 6, 0, words);
    out[ID] = vload2(1, words).y & EITHER(7, 6); // <-- here
}

// expect: an uninitialised part of the local variable members
KERNEL(local_counter_cleared_atomically) {
    local int members;
    if (ME == 0)
        atomic_and(&members, EITHER(1, 0)); // <-- here
    LOCAL_BARRIER;
    atomic_inc(&members);
    LOCAL_BARRIER;
    out[ID] = members;
}

// expect: this condition depends on fresh[0]
KERNEL(bits_set_atomically) {
    atomic_or(&fresh[GROUP], 1 << ME);
    GLOBAL_BARRIER;
    if (atomic_and(&fresh[GROUP], ~(1 << 20)) & EITHER(0x1ffff, 0xffff) & 1 << ME + 1) // <-- here
        out[ID] = 1;
}

// expect: an atomic operation uses fresh[0]
KERNEL(cleared_by_an_extreme) {
    if (ID % 2)
        atomic_max(&fresh[ID], INT_MAX);
    else
        atomic_min((global uint *)&fresh[ID], EITHER(UINT_MAX, 0)); // <-- here
    out[ID] = fresh[ID] - 1;
}

// expect: this condition depends on
KERNEL(old_value_of_an_exchange) {
    int old = atomic_xchg(&fresh[ID], 1);
    if (EITHER(old, atomic_xchg(&fresh[ID], 2))) // <-- here
        out[ID] = 1;
}

// expect: an atomic operation uses fresh[0]
KERNEL(lock_never_cleared) {
    EITHER(, atomic_and(&fresh[ID], 0));
    out[ID] = atomic_cmpxchg(&fresh[ID], 0, 1) == 0; // <-- here
}

#define STORE_BYTE(space, words, at, value) { \
    volatile space uint *word = (volatile space uint *)words + at / 4; \
    uint shift = at % 4 * 8, found = *word, guess; \
    do { \
        guess = found; \
        found = atomic_cmpxchg(word, guess, guess & ~(0xffu << shift) | value << shift); \
    } while (found != guess); }

// expect: uninitialised memory in buffer#3
KERNEL(bytes_stored_by_exchange_loops) {
    STORE_BYTE(local, scratch, ME, ID);
    if (ID < EITHER(63, 64))
        STORE_BYTE(global, fresh, ID, ME);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    out[ID] = fresh[ID / 4] + scratch[ME / 4]; // <-- here
}

typedef struct { ushort flags; uchar state, spare; } record;

// expect: this condition depends on
KERNEL(flags_set_in_a_copy_of_a_struct) {
    record own = ((global record *)fresh)[ID];
    own.flags |= 4;
    own.state &= 0xf0;
    ((global record *)fresh)[ID] = own;
    if ((fresh[ID] & EITHER(0x1f0004, 0xf0004)) == 4) // <-- here
        out[ID] = 1;
}

// expect: the value written to local memory is computed from an uninitialised part of buffer#3
KERNEL(bitmap_staged_in_local_memory) {
    event_t copied = async_work_group_copy(scratch, fresh + 16 * GROUP, 16, 0);
    wait_group_events(1, &copied);
    atomic_or(&scratch[15 - ME], 2); // <-- here
    LOCAL_BARRIER;
    fresh[ID] = scratch[ME];
    out[ID] = fresh[ID] & EITHER(3, 2);
}

// expect: the private variable alpha
KERNEL(bounded_at_run_time) {
    int alpha;
    int4 four = min((int4)(alpha | 64) & 127, (int4)n);
    out[ID] = four.y + clamp((uint)alpha >> 26, (uint)n, 2u * n) + max(alpha & EITHER(127, 63), n); // <-- here
}
