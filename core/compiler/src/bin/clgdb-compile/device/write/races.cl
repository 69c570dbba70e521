// Looks for races in a shadow, which has a *cell* of 64 bits for each unit of memory. A cell sums up the accesses so
// far, and changes by compare-and-exchange, so of two accesses one always sees the other, and neither waits.
//
// Its upper half is the *owner*: a work-item's index in its group, and above that either the group's index or, in a
// cell for races within a group, the count of barriers. From the top, the lower half has the launch's stamp, two
// flags, a hash of the value that was written, and the numbers of a write and of a read, or 0.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define CLGDB_STAMP 0xfc000000u
// Other owners have made the same kind of access, and no other kind.
#define CLGDB_SEVERAL 0x2000000u
#define CLGDB_ATOMIC 0x1000000u
#define CLGDB_READER ((1u << CLGDB_READER_BITS) - 1)
#define CLGDB_WRITER (((1u << CLGDB_WRITER_BITS) - 1) << CLGDB_READER_BITS)
#define CLGDB_VALUE (CLGDB_ATOMIC - 1 - CLGDB_WRITER - CLGDB_READER)

#define CLGDB_READ(number) (number)
#define CLGDB_WRITE(number) ((number) << CLGDB_READER_BITS)
#define CLGDB_UPDATE(number) (CLGDB_WRITE(number) | CLGDB_ATOMIC)

// Whose accesses a cell compares.
#define CLGDB_AMONG_ITEMS 0
#define CLGDB_AMONG_GROUPS 1
#define CLGDB_IN_GROUP 2
#define CLGDB_IN_LOCAL_MEMORY 3

typedef struct {
    global ulong *cells;
    local ulong *local_cells;
    uint stamp, item_bits, group, item, global_barriers, local_barriers;
    // For each object, the bytes of memory that the cells before its own stand for.
    ulong starts[CLGDB_RECORDED_OBJECTS];
} clgdb_shadow;

typedef uchar __attribute__((may_alias)) clgdb_any_uchar;
typedef ushort __attribute__((may_alias)) clgdb_any_ushort;
typedef uint __attribute__((may_alias)) clgdb_any_uint;

CLGDB_HOT void clgdb_open_shadow(private clgdb_shadow *shadow, global ulong *cells, local ulong *local_cells,
                                 uint4 launch) {
    shadow->cells = cells;
    shadow->local_cells = local_cells;
    shadow->stamp = launch.x << 26;
    shadow->item_bits = launch.y;
    shadow->group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    shadow->item = CLGDB_LOCAL_INDEX;
    shadow->global_barriers = shadow->local_barriers = 0;
}

// Never 0, which stands for a value that is not known.
CLGDB_HOT uint clgdb_hash(private const char *value, uint unit) {
    uint hash = unit == 1 ? *(private const clgdb_any_uchar *)value :
                unit == 2 ? *(private const clgdb_any_ushort *)value : *(private const clgdb_any_uint *)value;
#define CLGDB_MIX(at) \
    if (unit > 4 * at) hash = (hash ^ hash >> 15) * 0x85ebca6bu + ((private const clgdb_any_uint *)value)[at]
    CLGDB_MIX(1);
    CLGDB_MIX(2);
    CLGDB_MIX(3);
    hash = (hash + 1) * 0x9e3779b1u >> 8 & CLGDB_VALUE;
    return hash == 0 ? CLGDB_VALUE : hash;
}

// `own` conflicts with `old`, whose owner is `rival`. A site's second slot is for a conflict that may be no race.
CLGDB_COLD void clgdb_report_race(CLGDB_LOG_PARAMETERS, uint slot, uint object, long offset, uint old, uint own,
                                  uint rival, bool is_named, bool is_across, bool is_unsure) {
    bool is_plain_write = (old & CLGDB_WRITER) && !(old & CLGDB_ATOMIC);
    bool is_writer = (old & CLGDB_WRITER) && !(old & own & CLGDB_ATOMIC);
    if (is_plain_write && (own & CLGDB_READER)) {
        // The reader may be one of those that wrote the same value.
        is_unsure |= (old & CLGDB_SEVERAL) != 0;
    } else if (is_plain_write && !(own & CLGDB_ATOMIC) && CLGDB_EXCUSES_SAME_VALUE) {
        is_writer = (old & CLGDB_VALUE) && (own & CLGDB_VALUE) && ((old ^ own) & CLGDB_VALUE);
        is_unsure |= !is_writer && !(old & CLGDB_READER);
    }
    ulong access = is_writer ? 1ul << 32 | (old & CLGDB_WRITER) >> CLGDB_READER_BITS : old & CLGDB_READER;
    access |= (ulong)is_named << 33 | (ulong)is_across << 34;
    clgdb_report(CLGDB_LOG, slot + is_unsure, object, offset, rival, access);
}

// What a cell of this launch and interval becomes through the access `own`, or 0 if the two conflict.
CLGDB_HOT ulong clgdb_merge(ulong cell, ulong record, bool is_same_owner) {
    uint old = (uint)cell, own = (uint)record, reader = old & CLGDB_READER, writer = old & CLGDB_WRITER;
    bool is_plain_write = writer && !(old & CLGDB_ATOMIC);
    if (is_same_owner && !(old & CLGDB_SEVERAL)) {
        if (own & CLGDB_READER)
            return reader || is_plain_write ? cell : cell | (own & CLGDB_READER);
        return (own & CLGDB_ATOMIC) && writer ? cell & ~(ulong)CLGDB_VALUE : record | reader;
    }
    bool is_same_value = CLGDB_EXCUSES_SAME_VALUE && (own & CLGDB_VALUE) && !((old ^ own) & CLGDB_VALUE);
    bool is_alike = own & CLGDB_READER ? !writer : !reader && (own & CLGDB_ATOMIC ? !is_plain_write : is_same_value);
    return !is_alike ? 0 : old & CLGDB_SEVERAL ? cell : record | CLGDB_SEVERAL;
}

// Tells whether the access has met no conflict.
CLGDB_HOT bool clgdb_visit(CLGDB_LOG_PARAMETERS, private clgdb_shadow *shadow, ulong index, uint scope, uint own,
                           uint slot, uint object, long offset) {
    bool is_near = scope == CLGDB_IN_LOCAL_MEMORY && CLGDB_HAS_LOCAL_CELLS;
    volatile global ulong *home = shadow->cells + index;
    volatile local ulong *near_home = shadow->local_cells + (uint)index;
    uint bits = shadow->item_bits, above_item = ~0u << bits, self = shadow->group << bits | shadow->item;
    uint barriers = scope == CLGDB_IN_GROUP ? shadow->global_barriers : shadow->local_barriers;
    bool has_intervals = scope >= CLGDB_IN_GROUP;
    uint owner = has_intervals ? barriers << bits | shadow->item : self;
    ulong record = (ulong)owner << 32 | shadow->stamp | own, cell = is_near ? *near_home : *home;
    for (;;) {
        uint rival = cell >> 32;
        bool is_stale = ((cell ^ record) & (has_intervals ? (ulong)above_item << 32 | CLGDB_STAMP : CLGDB_STAMP)) != 0;
        bool is_same_owner = ((rival ^ owner) & (scope == CLGDB_AMONG_GROUPS ? above_item : ~0u)) == 0;
        ulong next = is_stale ? record : clgdb_merge(cell, record, is_same_owner);
        if (next == 0) {
            rival ^= owner ^ self;
            bool is_across = scope == CLGDB_AMONG_GROUPS || ((rival ^ self) & above_item) != 0;
            bool has_wrapped = has_intervals && barriers >> (32 - bits) != 0;
            clgdb_report_race(CLGDB_LOG, slot, object, offset, cell, own, rival, !is_same_owner, is_across,
                              has_wrapped);
            return false;
        }
        if (next == cell)
            return true;
        ulong expected = cell;
        cell = is_near ? atom_cmpxchg(near_home, expected, next) : atom_cmpxchg(home, expected, next);
        if (cell == expected)
            return true;
    }
}

// Records an access, unless it is outside its object. `value` is what it writes, or null. Gives true, so that it can
// end a guard. A cell for races within a group may also hold another group's record: the cell before it has then
// passed both accesses.
CLGDB_HOT bool clgdb_record_access(CLGDB_LOG_PARAMETERS, private clgdb_shadow *shadow, uint place, uint unit,
                                   uint scope, uint slot, uint own, long offset, ulong size, uint object, uint bytes,
                                   private const char *value, bool has_value) {
    if ((ulong)offset < CLGDB_LIMIT(size, 0, bytes, 0)) {
        for (uint at = 0; at < bytes; at += unit) {
            uint record = has_value ? own | clgdb_hash(value + at, unit) : own;
            ulong index = (shadow->starts[place] + offset + at) / unit * (scope == CLGDB_AMONG_GROUPS ? 2 : 1);
            if (!clgdb_visit(CLGDB_LOG, shadow, index, scope, record, slot, object, offset + at))
                break;
            if (scope == CLGDB_AMONG_GROUPS &&
                !clgdb_visit(CLGDB_LOG, shadow, index + 1, CLGDB_IN_GROUP, record, slot, object, offset + at))
                break;
        }
    }
    return true;
}
