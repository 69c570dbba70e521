// Private variables that are written as one type and read as another.
#include "case.h"

// expect: words (uint[4]) is written here as short or ushort, and read elsewhere as uint
KERNEL(halves_of_words) {
    uint words[4] = {0};
    ((EITHER(ushort, uchar) *)words)[ID % 8] = 9; // <-- here
    out[ID] = words[ID % 4];
}

// expect: x (float) is read here as int or uint, and written elsewhere as float
KERNEL(bits_of_a_float) {
    float x = ID;
    out[ID] = EITHER(*(int *)&x, as_int(x)); // <-- here
}

void clear(void *start, bool is_long) {
    if (is_long)
        *(long *)start = 0; // <-- here: through_a_function
    else
        *(int *)start = 0;
}

// expect: pair (int[2]) is written here as long or ulong
KERNEL(through_a_function) {
    int pair[2] = {1, n};
    clear(pair, EITHER(true, false));
    out[ID] = pair[ID % 2];
}

// expect: v (float4) is read here as int or uint
KERNEL(lanes_of_a_vector) {
    float4 v = (float4)(ID);
    EITHER(int, float) *lanes = (void *)&v;
    out[ID] = lanes[ID % 4]; // <-- here
}

typedef struct { int a, b; } Pair;
typedef struct { short a; float b; int c; } Mixed;
typedef union { float real; uint bits; ushort halves[2]; } Word;

Pair swapped(Pair old) { Pair new = {old.b, old.a}; return new; }
Mixed doubled(Mixed old) { old.b *= 2; return old; }

void reset(void *start, bool is_real) {
    if (is_real)
        *(float *)start = 0;
    else
        *(uint *)start = 0;
}

// expect: pair (Pair) is read here as float
KERNEL(among_allowed_ways) {
    Pair pair = {ID, n};
    Mixed mixed = {1, n, 3};
    Word word = {.real = n};
    int whole = n, row[4] = {1, 2, 3, n};
    float real = n;
    uchar room[8] __attribute__((aligned(8)));
    pair = swapped(pair);
    mixed = doubled(mixed);
    reset(&whole, false);
    reset(&real, true);
    *(long *)room = n;
    vstore2((int2)(ID), 0, row);
    int sum = mixed.c + word.bits + word.halves[1] + whole + real + room[0] + (*(uint4 *)row).w;
    out[ID] = sum + *(EITHER(float, uint) *)&pair; // <-- here
}
