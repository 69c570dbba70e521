// Work-group and sub-group functions. `$scope` tells which.

#define ADD 0
#define SUB 1
#define MIN 2
#define MAX 3
#define MUL 4
#define AND 5
#define OR 6
#define XOR 7

// As in fmin and fmax, NaN loses.
static $T combine_$T(int operation, $T x, $T y) {
    switch (operation) {
    case MIN: return pick_$T((y < x) | (x != x), y, x);
    case MAX: return pick_$T((x < y) | (x != x), y, x);
    case SUB: return x - y;
    case MUL: return x * y;
    case AND: return from_bits_$T(bits_$T(x) & bits_$T(y));
    case OR: return from_bits_$T(bits_$T(x) | bits_$T(y));
    case XOR: return from_bits_$T(bits_$T(x) ^ bits_$T(y));
    }
    return x + y;
}

// The work-items that take part, by their local linear ids. Each has a slot for its argument and one for its
// result, so that a work-item that runs ahead to the next call overwrites nothing that is still to be read.
typedef struct { uint own, first, count; } Team;
#define ARGUMENT(item) (2 * (item))
#define RESULT(item) (2 * (item) + 1)

// Beside the scopes, `__clgdb_sync` takes the two halves of a shuffle, which part of a sub-group may make.
#define SHUFFLE_END 2
#define SHUFFLE_FROM(member) (3 + ((uint)(member) & 0xffff))

static Team offer(uint scope, uint meeting, ulong bits) {
    uint own = get_local_linear_id();
    __clgdb_slot_set(ARGUMENT(own), bits);
    __clgdb_sync(meeting);
    if (scope == SUB_GROUP)
        return (Team){own, own - get_sub_group_local_id(), get_sub_group_size()};
    return (Team){own, 0, get_local_size(0) * get_local_size(1) * get_local_size(2)};
}

// The value of the team's work-item `member`. With no such work-item it is undefined: here, the caller's own.
static $T exchange_$T(uint scope, $T value, ulong member) {
    Team team = offer(scope, scope == SUB_GROUP ? SHUFFLE_FROM(member) : scope, bits_$T(value));
    ulong taken = __clgdb_slot_get(ARGUMENT(pick_uint(member < team.count, team.first + member, team.own)));
    __clgdb_sync(scope == SUB_GROUP ? SHUFFLE_END : scope);
    return from_bits_$T(taken);
}

#define REDUCE 0
#define INCLUSIVE 1
#define EXCLUSIVE 2

// The team's first work-item combines the values in order, and leaves each one its result.
static $T fold_$T(uint scope, int form, int operation, $T value) {
    Team team = offer(scope, scope, bits_$T(value));
    if (team.own == team.first) {
        $T total = operation == MIN ? ($T)$MAX : operation == MAX ? ($T)$MIN : operation == AND ? ($T)-1 : ($T)(operation == MUL);
        for (uint item = team.first; item < team.first + team.count; item++) {
            $T before = total, next = from_bits_$T(__clgdb_slot_get(ARGUMENT(item)));
            total = pick_$T(item == team.first, next, combine_$T(operation, total, next));
            if (form != REDUCE)
                __clgdb_slot_set(RESULT(item), bits_$T(form == INCLUSIVE ? total : before));
        }
        for (uint item = team.first; form == REDUCE && item < team.first + team.count; item++)
            __clgdb_slot_set(RESULT(item), bits_$T(total));
    }
    __clgdb_sync(scope);
    return from_bits_$T(__clgdb_slot_get(RESULT(team.own)));
}

int group_all(int test) { return fold_int($scope, REDUCE, MIN, test != 0); }
int group_any(int test) { return fold_int($scope, REDUCE, MAX, test != 0); }

// `$form` and `$logical` come from names such as `work_group_scan_inclusive_logical_and`.
$T group_add|group_min|group_max|group_mul|group_and|group_or|group_xor(Any1 x) {
    $T total = fold_$T($scope, $form, $OPERATION, $logical ? ($T)(x != 0) : x);
    return $logical ? ($T)(total != 0) : total;
}

lanes $T group_broadcast|group_shuffle(Any value, Integer member) { return exchange_$T($scope, value, member); }
$T group_broadcast(Any1 value, ulong x, ulong y) { return exchange_$T($scope, value, x + y * get_local_size(0)); }

$T group_broadcast(Any1 value, ulong x, ulong y, ulong z) {
    return exchange_$T($scope, value, x + (y + z * get_local_size(1)) * get_local_size(0));
}

lanes $T group_shuffle_xor(Any x, uint mask) { return exchange_$T($scope, x, get_sub_group_local_id() ^ mask); }
lanes $T group_shuffle_up(Any x, uint delta) { return exchange_$T($scope, x, get_sub_group_local_id() - delta); }
lanes $T group_shuffle_down(Any x, uint delta) { return exchange_$T($scope, x, get_sub_group_local_id() + delta); }

// Intel's forms reach into a second value, as if it lay before or after the sub-group.
lanes $T group_shuffle_up(Any previous, Any current, uint delta) {
    uint own = get_sub_group_local_id(), member = own - delta;
    $T near = exchange_$T($scope, current, member);
    return pick_$T(delta <= own, near, exchange_$T($scope, previous, member + get_max_sub_group_size()));
}

lanes $T group_shuffle_down(Any current, Any next, uint delta) {
    uint size = get_max_sub_group_size(), member = get_sub_group_local_id() + delta;
    $T near = exchange_$T($scope, current, member);
    return pick_$T(member < size, near, exchange_$T($scope, next, member - size));
}

// Intel's block access to buffers: the work-items take turns, element by element.
$S$n group_block_read(Integer1 *p) {
    $S$n value = 0;
    FOR_LANES(lane, $count) ((private $S *)&value)[lane] = p[get_sub_group_local_id() + lane * get_max_sub_group_size()];
    return value;
}

void group_block_write(Integer1 *p, Integer value) {
    FOR_LANES(lane, $count) p[get_sub_group_local_id() + lane * get_max_sub_group_size()] = ((private $S *)&value)[lane];
}
