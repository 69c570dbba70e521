// What every twin starts with. `Header` and `Record` in the crate kernel-abi describe the log.
typedef struct { uint hits, is_complete, launch, object; ulong global_id[3], details[3]; } clgdb_record;

// A pointer travels as a base, an offset, its object's size, and a word that names the object. Beside the name, that
// word has the object's access flags, the alignments that the kernel's argument lacks, and how its written bytes are
// noted: by flags behind the object, or by a map of a buffer's gaps.
#define CLGDB_NAME(object) ((object) & 0x1fffffu)
#define CLGDB_HAS_FLAGS 0x200000u
#define CLGDB_HAS_GAPS 0x20000000u
#define CLGDB_SKEW(mask) ((uint)(mask) << 22)
#define CLGDB_NO_WRITES 0x40000000u
#define CLGDB_NO_READS 0x80000000u
#define CLGDB_SIZE(word) ((word) & 0x1ffffffffffffffful)
#define CLGDB_FLAGS(word) ((uint)((word) >> 32) & (CLGDB_NO_READS | CLGDB_NO_WRITES | CLGDB_HAS_GAPS))
#define CLGDB_ADDRESS(pointer) ((ulong)(size_t)(pointer))

#define CLGDB_ID(axis) ((uint)get_local_id(axis))
#define CLGDB_WIDTH(axis) ((uint)get_local_size(axis))
#define CLGDB_LOCAL_INDEX ((CLGDB_ID(2) * CLGDB_WIDTH(1) + CLGDB_ID(1)) * CLGDB_WIDTH(0) + CLGDB_ID(0))
#define CLGDB_GROUP_SIZE (CLGDB_WIDTH(0) * CLGDB_WIDTH(1) * CLGDB_WIDTH(2))

// The offsets below this are good for an access of so many bytes. It is 0 if the object has one of the `suspect` bits.
#define CLGDB_LIMIT(size, object, bytes, suspect) \
    (((size) >= (bytes)) & !((object) & (suspect)) ? (size) - ((bytes) - 1) : 0)

// A fault is rare, so its code stays out of the kernel's way.
#define CLGDB_COLD CLGDB_STATIC __attribute__((noinline))
#define CLGDB_HOT CLGDB_STATIC __attribute__((always_inline))
#define CLGDB_LOG_PARAMETERS global uint *clgdb_log, uint clgdb_launch
#define CLGDB_LOG clgdb_log, clgdb_launch

// What a guard in a loop keeps until the work-item ends: its first fault, or else its last offset.
typedef struct { long offset, index; ulong size; uint object, path; bool has_failed; } clgdb_fault;
#define CLGDB_NEVER LONG_MIN

// An object's start counts as aligned for any type, and so does an aligned address.
CLGDB_STATIC uint clgdb_argument(uint name, ulong2 extent, ulong address) {
    uint offset = (uint)extent.y, low = (uint)address;
    return name | CLGDB_FLAGS(extent.x) | CLGDB_SKEW((offset | -offset) & (low | -low) & 127);
}

// The high bits of `clgdb_launch` number the calls that lead to the running function. A fault that is reported after
// its function has returned has them in its slot.
#define CLGDB_PATH(word) ((word) >> CLGDB_FIRST_PATH_BIT << CLGDB_FIRST_PATH_BIT)
#define CLGDB_RECORD(slot) ((global clgdb_record *)(clgdb_log + 2) + (slot) + \
    (clgdb_launch >> CLGDB_FIRST_PATH_BIT) % CLGDB_RECORDS_PER_SLOT * CLGDB_SLOTS)

// Counts a fault, and tells whether it is its slot's first. Counting stops at a million, since it is slow.
CLGDB_HOT bool clgdb_claim(volatile global clgdb_record *record) {
    return record->hits < 1000000 && atomic_inc(&record->hits) == 0;
}

CLGDB_HOT void clgdb_set_details(volatile global clgdb_record *record, long first, long second, long third) {
    record->details[0] = first;
    record->details[1] = second;
    record->details[2] = third;
}

CLGDB_HOT void clgdb_publish(CLGDB_LOG_PARAMETERS, volatile global clgdb_record *record, uint object) {
    record->launch = clgdb_launch;
    record->object = object;
    record->global_id[0] = get_global_id(0);
    record->global_id[1] = get_global_id(1);
    record->global_id[2] = get_global_id(2);
    CLGDB_FENCE;
    record->is_complete = 1;
    atomic_inc(clgdb_log);
}

// Gives false, so that it can end a guard.
CLGDB_COLD bool clgdb_report(CLGDB_LOG_PARAMETERS, uint slot, uint object, long first, long second, long third) {
    clgdb_launch |= CLGDB_PATH(slot);
    slot -= CLGDB_PATH(slot);
    volatile global clgdb_record *record = CLGDB_RECORD(slot);
    if (clgdb_claim(record)) {
        clgdb_set_details(record, first, second, third);
        clgdb_publish(CLGDB_LOG, record, CLGDB_NAME(object));
    }
    return false;
}

// Judges an access that failed the quick test, and tells whether it may happen. Its site has three slots.
CLGDB_COLD bool clgdb_examine(CLGDB_LOG_PARAMETERS, uint slot, long offset, ulong size, uint object, ulong bytes,
                              uint mask, uint forbidding, ulong address) {
    bool is_outside = CLGDB_CHECKS_BOUNDS && (ulong)offset >= CLGDB_LIMIT(size, 0, bytes, 0);
    bool is_misaligned = (offset & mask) && (address & mask);
    if (is_outside || is_misaligned || (object & forbidding))
        clgdb_report(CLGDB_LOG, slot + (is_outside ? 0 : is_misaligned ? 1 : 2), object, offset, 0, 0);
    return !is_outside && !is_misaligned;
}
