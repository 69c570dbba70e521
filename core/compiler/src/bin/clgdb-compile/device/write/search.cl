// A pointer from memory or from an integer comes without its object, which has to be looked up. The kernel lists its
// own objects, and the host lists the SVM and USM allocations.
typedef struct { ulong address, size; uint object, space; } clgdb_entry;

// A stray is a pointer that the work-item stored while it was outside its object, as in `array - 1`. Its bits are
// kept inverted, since 0 stands for none, and on Mesa a private variable can have the address 0.
typedef struct {
    global const ulong *allocations;
    ulong stray;
    bool has_more_strays;
    clgdb_entry entries[CLGDB_ENTRIES];
} clgdb_table;

// In an object's word: the pointer may belong to another object.
#define CLGDB_GUESSED 0x20000000u

CLGDB_STATIC void clgdb_enter(private clgdb_table *table, int index, uint space, ulong address, ulong size, uint object) {
    clgdb_entry entry = {address, size, object, space};
    table->entries[index] = entry;
}

CLGDB_STATIC uint clgdb_count(private const clgdb_table *table, uint space) {
    return CLGDB_ENTRIES + (table->allocations && CLGDB_MAY_BE_GLOBAL(space) ? (uint)table->allocations[0] : 0);
}

// An entry of another space has the size 0.
CLGDB_STATIC clgdb_entry clgdb_entry_at(private const clgdb_table *table, uint space, uint index) {
    clgdb_entry entry;
    if (index < CLGDB_ENTRIES) {
        entry = table->entries[index];
        entry.size = entry.space == space ? entry.size : 0;
    } else {
        uint number = index - CLGDB_ENTRIES;
        ulong word = table->allocations[2 + 2 * number];
        entry.address = table->allocations[1 + 2 * number];
        entry.size = CLGDB_SIZE(word);
        entry.object = CLGDB_ALLOCATION(number) | CLGDB_FLAGS(word);
        entry.space = space;
    }
    return entry;
}

CLGDB_STATIC void clgdb_keep(private clgdb_table *table, ulong address, long offset, ulong size, uint object) {
    if ((address != 0 || size != 0) && ((ulong)offset >= size || (object & CLGDB_GUESSED))) {
        table->has_more_strays |= table->stray != 0 && table->stray != ~address;
        table->stray = ~address;
    }
}

// The object that a new pointer points into. That is its own object if the work-item stored the pointer itself, unless
// it is a stray or objects overlap.
CLGDB_STATIC clgdb_entry clgdb_resolve(private const clgdb_table *table, uint space, ulong address, bool is_own) {
    clgdb_entry found = {address, 0, 0, space};
    bool is_sure = is_own && !table->has_more_strays && table->stray != ~address;
    for (uint index = 0; index < clgdb_count(table, space) && (is_sure || found.size == 0); index++) {
        clgdb_entry entry = clgdb_entry_at(table, space, index);
        if (address - entry.address < entry.size) {
            if (found.size == 0)
                found = entry;
            is_sure &= found.size == entry.size && CLGDB_FLAGS((ulong)(found.object ^ entry.object) << 32) == 0;
        }
    }
    found.object |= is_sure ? 0 : CLGDB_GUESSED;
    return found;
}

// Like clgdb_examine, but where the object is in doubt, any that holds the address will do. An access that is in none is
// blamed on one that it misses by less than a page.
CLGDB_COLD bool clgdb_search(CLGDB_LOG_PARAMETERS, private const clgdb_table *table, uint space, uint slot, long offset,
                             ulong size, uint object, ulong bytes, uint mask, uint forbidding, ulong address) {
    if (object == 0 || (object & CLGDB_GUESSED)) {
        const ulong page = 4096;
        ulong least = 2 * page;
        offset = address;
        size = object = 0;
        for (uint index = 0; index < clgdb_count(table, space) && least > 0; index++) {
            clgdb_entry entry = clgdb_entry_at(table, space, index);
            long from_start = address - entry.address;
            ulong distance = from_start < 0 ? -from_start : sub_sat(from_start + bytes, entry.size);
            // Of two objects that hold the address, the one that allows the access wins.
            ulong rank = 2 * min(distance, page) + ((entry.object & forbidding) != 0);
            if (entry.size > 0 && rank < least) {
                least = rank;
                offset = from_start;
                size = entry.size;
                object = entry.object;
            }
        }
    }
    return clgdb_examine(CLGDB_LOG, slot, offset, size, object, bytes, mask, forbidding, address);
}
