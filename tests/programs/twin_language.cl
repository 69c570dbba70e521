// Correct kernels, each with a part of OpenCL C that the translator has to write back.
#include "case.h"

typedef struct __attribute__((packed)) { char tag; int value; short tail; } packed;
typedef union { float real; uint bits; uchar4 bytes; } pun;
typedef struct { float3 place; int history[3]; } body;

constant char NAME[] = "a \"name\"?";
constant body START = {(float3)(1, 2, 3), {4, 5}};

body moved(body old, int by) {
    old.place += by;
    old.history[by % 3] = by;
    return old;
}

global int *either(global int *first, global int *second, int which) {
    return which & 1 ? first : second;
}

kernel void called_by_a_kernel(global int *to, int value) {
    *to = value;
}

KERNEL(jumps) {
    int sum = 0, i = ID % 3;
    if (ID & 4)
        goto inside;
    while (i < 9) {
        switch (i) {
        case 0: sum += 3;
        case 1: case 5: sum *= 2; break;
        case 7: i++; continue;
        default: sum ^= i;
        }
    inside:
        do sum++; while (sum % 3 && ID != 9);
        i++;
    }
    out[ID] = sum;
}

KERNEL(values_swapped_in_a_loop) {
    int a = ID, b = 1;
    global int *from = in, *to = in + 32;
    for (int i = 0; i < ME; i++) {
        int old = a;
        global int *was = from;
        a = b, b = old + from[i], from = to, to = was;
    }
    out[ID] = a * 1000 + b;
}

KERNEL(narrow_and_unsigned) {
    char c = ID * 7;
    uchar u = ID * 7;
    ushort2 wide = (ushort2)(60000, ID) * (ushort2)(50000, 3);
    ulong big = -(ulong)ID;
    c++, u--;
    out[ID] = c / 3 + (u >> 1) + wide.x % 7 + (big > 5) + big / 3 % 11 + ((uint)-ID >> 3) + (-ID >> 3) + (bool)ID;
    data[ID] = (uint)(ID * 6e7f) + (int)((float)(uint)-ID / 1e6f) + INT_MIN / (ID + 2);
}

KERNEL(vectors) {
    float4 f = (float4)(ID, -ID, NAN, 0.1f);
    char8 c = (char8)(ID, 1, 2, 3, (char4)(-ID));
    int4 mask = (f > 3 && f.wzyx != f) | !convert_int4(c.odd);
    float3 three = f.xyw < 1 ? f.yxw : -f.www;
    three.zx = three.xy;
    long2 longs = as_long2(mask) ? (long2)(1, 2) : (long2)(ID);
    uchar16 bytes = as_uchar16(mask) >> (uchar)ME;
    if (ID < 21)
        vstore3(convert_int3(three * 10), ID, fresh);
    out[ID] = mask[ID % 4] + (c < c.s76543210).s3 + longs.y + bytes.sb + any(mask) + (int)three[ID % 3];
}

KERNEL(packed_structs) {
    global packed *all = (global packed *)data;
    pun p = {.real = ID};
    if (ID < 32)
        all[ID] = (packed){ID, p.bits, p.bytes.w};
}

KERNEL(structs) {
    body one = moved(moved(START, ID), ME), none = {0};
    out[ID] = one.place.z + one.history[ID % 3] + none.history[ME % 3] + NAME[ID % sizeof NAME];
}

KERNEL(pointers) {
    global int *chosen = either(fresh, data, ID) + ID, *missing = ID > n ? in : 0, *both[2] = {in - 1, in + 1};
    called_by_a_kernel(chosen, chosen - either(fresh, data, ID) + (missing ? *missing : 5));
    out[ID] = both[ID % 2][1] + (both[0] < both[1]) + *(global int *)((size_t)(in + ID) & ~(size_t)7);
}

KERNEL(builtins_with_pointers) {
    float whole, part = fract(ID / 3.0f, &whole);
    local int total;
    total = 0;
    LOCAL_BARRIER;
    atomic_add(&total, ID);
    atomic_max((volatile global uint *)data, -ID);
    vstore_half_rtz(part, ID, (global half *)fresh);
    LOCAL_BARRIER;
    out[ID] = total + whole + 1000 * vload_half(ID, (global half *)fresh) + abs_diff(ID, 9) + mul_hi((uint)-ID, 77u);
}

KERNEL(struct_copied_from_a_computed_place) {
    struct point { int x, y; } points[2] = {{ID, 2}, {3, in[ID]}};
    struct point chosen = points[ID & 1];
    out[ID] = chosen.x + chosen.y;
}

KERNEL(long_loop_through_kept_pointers) {
    int even = 0, odd = 0, *counters[2] = {&even, &odd};
    for (int i = 0; i < 625 * n; i++)
        *counters[i & 1] += 1;
    out[ID] = even;
}
