// Keeps the first bad value that a work-item has made until it ends, since a call would slow loops down. One that is
// sure to be used has a place of its own. A slot is kept as one more than its number.
typedef struct { uint slot, object; long offset; } clgdb_bad_value;
typedef struct {
    clgdb_bad_value unsure, sure;
    // An overflow, or a read of local memory in a loop, only sets its own bit here.
    uint sites[CLGDB_SITE_WORDS];
    // Those of the last `int`s that overflowed outside loops, or 0.
    long operands;
    volatile global uint *touches;
    volatile global uint *maps[CLGDB_MAPS];
    ulong starts[CLGDB_MAPS];
} clgdb_values;

// How much of a value is bad.
#define CLGDB_SOME 1
#define CLGDB_ALL 3

CLGDB_HOT void clgdb_keep_if(private clgdb_bad_value *kept, bool is_bad, uint slot, uint object, long offset) {
    is_bad &= kept->slot == 0;
    kept->slot = is_bad ? slot + 1 : kept->slot;
    kept->object = is_bad ? object : kept->object;
    kept->offset = is_bad ? offset : kept->offset;
}

// Gives true, so that it can end a guard.
CLGDB_HOT bool clgdb_note(private clgdb_values *values, uint bad, uint slot, uint object, long offset) {
    clgdb_keep_if(&values->unsure, bad != 0, slot, object, offset);
    return true;
}

// The same, for a site whose value is sure to be used. Its second slot is for a value that is bad only in part.
CLGDB_HOT bool clgdb_note_used(private clgdb_values *values, uint bad, uint slot, uint object, long offset) {
    clgdb_keep_if(&values->sure, bad == CLGDB_ALL, slot, object, offset);
    return clgdb_note(values, bad == CLGDB_SOME, slot + 1, object, offset);
}

// The slot and the object for each such bit.
constant uint clgdb_sites[] = {CLGDB_SITES};

#define CLGDB_REPORT_SITE(site, operands) \
    clgdb_report(CLGDB_LOG, clgdb_sites[2 * (site)], clgdb_sites[2 * (site) + 1], operands, 0, 0)

CLGDB_COLD void clgdb_report_sites(CLGDB_LOG_PARAMETERS, uint word, uint sites, long operands) {
#pragma unroll 1
    for (uint site = 32 * word; sites != 0; sites >>= 1, site++) {
        if (sites & 1)
            CLGDB_REPORT_SITE(site, operands);
    }
}

CLGDB_HOT void clgdb_report_values(CLGDB_LOG_PARAMETERS, private clgdb_values *values) {
    // With several bits, it is not known whose the operands are.
    bool has_one_bit = CLGDB_SITE_WORDS == 1 && !(values->sites[0] & (values->sites[0] - 1));
    long operands = values->operands && has_one_bit ? values->operands : CLGDB_NEVER;
    // A driver compiles a few calls sooner than a loop.
#if CLGDB_SITE_COUNT <= 3
    if (CLGDB_SITE_COUNT > 0 && (values->sites[0] & 1))
        CLGDB_REPORT_SITE(0, operands);
    if (CLGDB_SITE_COUNT > 1 && (values->sites[0] & 2))
        CLGDB_REPORT_SITE(1, operands);
    if (CLGDB_SITE_COUNT > 2 && (values->sites[0] & 4))
        CLGDB_REPORT_SITE(2, operands);
#else
#pragma unroll
    for (int word = 0; word < CLGDB_SITE_WORDS; word++) {
        if (values->sites[word])
            clgdb_report_sites(CLGDB_LOG, word, values->sites[word], operands);
    }
#endif
    if (values->sure.slot)
        clgdb_report(CLGDB_LOG, values->sure.slot - 1, values->sure.object, values->sure.offset, 0, 0);
    if (values->unsure.slot)
        clgdb_report(CLGDB_LOG, values->unsure.slot - 1, values->unsure.object, values->unsure.offset, 0, 0);
}

// A map has a bit for each byte of a buffer. An access takes them in aligned pieces of up to 32.
#define CLGDB_PIECE(bit, piece) (~0u >> (32 - (piece)) << ((uint)(bit) & 31))

// How much of an access is unwritten.
CLGDB_HOT uint clgdb_test_map(volatile global uint *map, ulong start, uint bytes, uint piece) {
    uint unwritten = 0, written = 0;
    for (uint at = 0; at < bytes; at += piece) {
        uint word = map[(start + at) / 32];
        unwritten |= ~word & CLGDB_PIECE(start + at, piece);
        written |= word & CLGDB_PIECE(start + at, piece);
    }
    return !unwritten ? 0 : written ? CLGDB_SOME : CLGDB_ALL;
}

CLGDB_HOT bool clgdb_set_map(volatile global uint *map, ulong start, uint bytes, uint piece) {
    for (uint at = 0; at < bytes; at += piece) {
        if (~map[(start + at) / 32] & CLGDB_PIECE(start + at, piece))
            atomic_or(map + (start + at) / 32, CLGDB_PIECE(start + at, piece));
    }
    return true;
}

// Outside loops, less code is worth more than less time.
CLGDB_COLD uint clgdb_test_map_once(volatile global uint *map, ulong start, uint bytes, uint piece) {
    return clgdb_test_map(map, start, bytes, piece);
}

CLGDB_COLD bool clgdb_set_map_once(volatile global uint *map, ulong start, uint bytes, uint piece) {
    return clgdb_set_map(map, start, bytes, piece);
}
