// Accesses outside their objects.
#include "case.h"

typedef struct { int count; int items[3]; } bag;

typedef struct { global int *values; long distance; } view;

view view_of(global int *values, long distance) {
    return (view){values, distance};
}

int at(global const int *values, int index) {
    return values[index]; // <-- here: in_a_helper
}

void clear(int *values, int count) {
    for (int i = 0; i < count; i++)
        values[i] = 0; // <-- here: private_through_a_pointer
}

constant int primes[4] = {2, 3, 5, 7}, odd[3] = {1, 3, 5};

// expect: write of 4 bytes to out[64], past the end of buffer#4 (64 x int)
KERNEL(one_too_far) {
    out[ID + EITHER(1, 0)] = 1; // <-- here
}

// expect: read of 4 bytes from in[-1], before the start of buffer#1 (64 x int)
KERNEL(before_the_start) {
    out[ID] = in[EITHER(ID - 1, max(ID - 1, 0))]; // <-- here
}

// expect: of buffer#1 (64 x int)
KERNEL(inside_another_buffer) {
    long distance = ((long)data - (long)in) / 4;
    out[ID] = in[EITHER(distance, distance & 63)]; // <-- here
}

// expect: of buffer#1 (64 x int)
KERNEL(inside_another_buffer_through_a_struct) {
    view made = view_of(in + 1, ((long)data - (long)in) / 4), copy = made;
    out[ID] = copy.values[EITHER(copy.distance, copy.distance & 31)]; // <-- here
}

// expect: of buffer#2 (64 x int)
KERNEL(inside_another_buffer_through_an_array) {
    global int *both[2] = {in, data};
    long distance = ((long)in - (long)data) / 4;
    out[ID] = both[ID % 2][ID % 2 * EITHER(distance, distance & 63)]; // <-- here
}

// expect: of buffer#1 (64 x int)
KERNEL(inside_another_buffer_through_an_integer) {
    uintptr_t address = (uintptr_t)(in + 1);
    address = (address + 15) & ~15;
    long distance = ((long)data - (long)in) / 4;
    out[ID] = ((global int *)address)[EITHER(distance, distance & 31)]; // <-- here
}

// expect: write of 4 bytes to first[32], past the end of the local array first
KERNEL(offset_added_to_an_address) {
    local int first[32], second[32];
    second[ME] = 0;
    size_t offset = 4 * (get_local_id(0) + EITHER(17, 16));
    *(local int *)(offset + (size_t)first) = second[ME]; // <-- here
}

// expect: write of 4 bytes to own[4], past the end
KERNEL(private_array_through_an_integer) {
    int own[4] = {0};
    *(int *)((size_t)own + ME % EITHER(5, 4) * sizeof(int)) = 1; // <-- here
    out[ID] = own[0];
}

// expect: write of 4 bytes to own[4], past the end
KERNEL(private_array_through_a_struct) {
    int own[4], beside[4] = {0};
    struct { int *values, *others; } both = {own, beside};
    both.values[ME % EITHER(5, 4)] = 1; // <-- here
    out[ID] = both.others[ME % 4];
}

// expect: write of 4 bytes to own[4], past the end
KERNEL(private_array_through_a_range) {
    int own[4];
    struct { int *begin, *end; } range = {own, own + 4};
    for (int i = 0; i < EITHER(40, range.end - range.begin); i++)
        range.begin[i] = 1; // <-- here
    out[ID] = range.end[-1];
}

// expect: write of 4 bytes to private memory, outside every variable
KERNEL(private_array_through_its_kept_end) {
    int own[4];
    struct { int *end; } range = {own + 4};
    for (int i = 1; i <= EITHER(100, 4); i++)
        range.end[-i] = 1; // <-- here
    out[ID] = own[0];
}

// expect: write of 4 bytes to private memory, outside every variable
KERNEL(private_array_through_a_kept_integer) {
    int own[4];
    ulong addresses[] = {(ulong)own};
    for (int i = 0; i < EITHER(100, 4); i++)
        ((int *)addresses[n - 64])[i] = 1; // <-- here
    out[ID] = own[0];
}

typedef struct { int count; int items[7]; } sack;

int item_of(sack given, int index) {
    return given.items[index]; // <-- here: array_inside_a_parameter
}

// expect: read of 4 bytes from given.items[7], past the end of given.items (7 elements)
KERNEL(array_inside_a_parameter) {
    sack own = {0};
    out[ID] = item_of(own, ID % EITHER(8, 7));
}

// expect: read of 4 bytes from odd[3], past the end of the constant array odd
KERNEL(constant_table_through_a_struct) {
    struct { constant int *values; int count; } table = {odd, n};
    out[ID] = table.values[ID % EITHER(4, 3)]; // <-- here
}

int *own_or(int *other) {
    int own[8] = {1};
    return EITHER(own, other + own[1]);
}

__attribute__((noinline)) void lend(int **pointer, int *other) {
    int own[8] = {1};
    *pointer = EITHER(own, other + own[1]);
}

// expect: read of 4 bytes from private memory, outside every variable
KERNEL(returned_pointer_to_a_variable_that_has_ended) {
    int lasting[8] = {0};
    out[ID] = own_or(lasting)[1]; // <-- here
}

// expect: write of 4 bytes to private memory, outside every variable
KERNEL(kept_pointer_to_a_variable_that_has_ended) {
    int lasting[8], *pointer;
    lend(&pointer, lasting);
    pointer[ID % 8] = -1; // <-- here
}

// expect: of buffer#1 (64 x int)
KERNEL(inside_another_buffer_beside_a_stray_pointer) {
    view from_one = {data - 1, 0}, made = {in, ((long)data - (long)in) / 4};
    out[ID] = from_one.values[1] + made.values[EITHER(made.distance, 0)]; // <-- here
}

// expect: read of 4 bytes from byte 16 of four, past the end of the private variable four (int4)
KERNEL(subscript_of_a_vector) {
    int4 four = 1;
    out[ID] = four[ID % EITHER(5, 4)]; // <-- here
}

// expect: write of 4 bytes to byte 16 of four, past the end
KERNEL(subscript_of_a_vector_written) {
    int4 four = 1;
    four[ID % EITHER(5, 4)] = 2; // <-- here
    out[ID] = four.x;
}

// expect: read of 4 bytes from in[64], past the end
KERNEL(in_a_helper) {
    out[ID] = at(in + 1, ID - EITHER(0, 1));
}

// expect: read of 4 bytes from data[64], past the end of buffer#2
KERNEL(through_a_chosen_pointer) {
    global int *from = ID < 32 ? in : data;
    out[ID] = from[ID + EITHER(1, 0)]; // <-- here
}

// expect: write of 4 bytes to tile[16], past the end of the local array tile (16 x int)
KERNEL(local_array) {
    local int tile[16];
    tile[EITHER(ID, ME)] = 1; // <-- here
}

// expect: write of 4 bytes to scratch[16], past the end of the local memory given for scratch (16 x int)
KERNEL(local_argument) {
    scratch[ME * EITHER(2, 1)] = 1; // <-- here
}

// expect: read of 4 bytes from own[4], past the end of the private array own (4 x float)
KERNEL(private_array) {
    float own[4] = {ID, 1, 2, 3}, sum = 0;
    for (int i = 0; i EITHER(<=, <) 4; i++)
        sum += own[i]; // <-- here
    out[ID] = sum;
}

// expect: write of 4 bytes to own[3], past the end of the private array own (3 x int)
KERNEL(private_at_a_constant_index) {
    int own[3];
    own[EITHER(3, 2)] = 1; // <-- here
}

// expect: write of 4 bytes to own[5], past the end of the private array own (5 x int)
KERNEL(private_through_a_pointer) {
    int own[5];
    clear(own, EITHER(6, 5));
    out[ID] = own[ID % 5];
}

// expect: read of 4 bytes from primes[4], past the end of the constant array primes (4 x int)
KERNEL(constant_table) {
    out[ID] = primes[ID % EITHER(5, 4)]; // <-- here
}

// expect: write of 4 bytes to bags[0].items[3], past the end of bags[0].items (3 elements)
KERNEL(array_inside_a_struct) {
    bag bags[2];
    bags[0].items[ID % EITHER(4, 3)] = 1; // <-- here
}

// expect: (3 elements)
KERNEL(array_first_in_a_struct) {
    struct { int items[3]; int count; } stack;
    stack.items[ID % EITHER(4, 3)] = 1; // <-- here
}

// expect: write of 4 bytes to tile[0][8], past the end of tile[0] (8 elements)
KERNEL(row_of_a_matrix) {
    local int tile[4][8];
    tile[ME / EITHER(9, 8)][ME % EITHER(9, 8)] = 1; // <-- here
}

// expect: read of 16 bytes from in[61], running past the end of buffer#1
KERNEL(vload_at_the_end) {
    out[ID] = vload4(0, in + min(ID, EITHER(61, 60))).x; // <-- here
}

// expect: atomic update of 4 bytes at data[64], past the end
KERNEL(atomic_counter) {
    atomic_inc(&data[in[ID] + EITHER(1, 0)]); // <-- here
}

// expect: scratch[16], past the end
KERNEL(async_copy_too_long) {
    event_t copied = async_work_group_copy(scratch, in, EITHER(17, 16), 0); // <-- here
    wait_group_events(1, &copied);
}

// expect: read of 16 bytes from in[64], past the end
KERNEL(struct_copy) {
    bag own = ((global bag *)in)[ME + EITHER(1, 0)]; // <-- here
    out[ID] = own.count;
}

// expect: a null pointer
KERNEL(null_pointer) {
    global int *maybe = ID == 7 ? 0 : data + ID;
    if (EITHER(true, maybe))
        *maybe = 1; // <-- here
}

// expect: a wild pointer
KERNEL(wild_pointer) {
    ulong addresses[] = {(ulong)(data + ID), 1ul << 46};
    *(global int *)addresses[EITHER(1, 0)] = 1; // <-- here
}

// expect: in[64]
KERNEL(result_never_used) {
    int unused = in[ID + EITHER(1, 0)]; // <-- here
}

// expect: read of 4 bytes from in[64]
KERNEL(divisor_read_past_the_end) {
    int divisor = in[max(1, ID + EITHER(1, 0))]; // <-- here
    out[ID] = n / divisor;
}

// expect: read of 4 bytes from in[64]
KERNEL(index_read_past_the_end) {
    scratch[ME] = in[EITHER(ID + 1, ID)] - EITHER(1, 0); // <-- here
    LOCAL_BARRIER;
    data[scratch[ME ^ 1]] = ID;
    if (scratch[ME] > 0)
        out[ID] = 1;
}

// expect: primes[5], past the end
KERNEL(constant_index_into_constants) {
    out[ID] = primes[EITHER(5, 3)]; // <-- here
}

// expect: pairs.first[2], past the end of pairs.first (2 elements)
KERNEL(first_member_of_a_local_struct) {
    local struct { int first[2], second[2]; } pairs;
    if (ME == 0)
        pairs.first[in[EITHER(2, 1)]] = 5; // <-- here
}

int spoil(int4 *lanes) {
    *lanes = 1000;
    return 0;
}

// expect: data[64], past the end
KERNEL(vector_is_read_before_its_index) {
    int4 lanes = EITHER(64, 0);
    out[ID] = data[lanes[spoil(&lanes)]]; // <-- here
}
