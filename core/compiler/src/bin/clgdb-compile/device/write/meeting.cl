// Compares the stops of a group's work-items, around the kernel's one barrier.
//
// Each work-item that waits at a barrier writes its stop to one word. Whichever write wins, a work-item that finds
// another stop there than its own has diverged. In the next round the whole group learns of that, and spends three
// rounds, its phases, on the details. Only a group's first divergence is looked into, since it causes the others.
typedef struct { uint votes[2], alarm, first, arrived, other; } clgdb_ballot;
typedef struct { uint stop, turns, earlier_stop, round, phase; bool has_diverged; } clgdb_member;

#define CLGDB_RUNNING 0xffffu
// A vote also has the low bits of the round, and of `turns`: the hash of the iterations of the loops around the stop.
#define CLGDB_VOTE(round, turns, stop) (((round) + 1) << 28 | ((turns) & 0xffff) << 12 | (stop))
// Marks a stop that won the vote with other turns.
#define CLGDB_OTHER_TURN 0x800u

CLGDB_STATIC void clgdb_open(local clgdb_ballot *group) {
    group->votes[0] = group->votes[1] = group->arrived = 0;
    group->alarm = group->first = group->other = UINT_MAX;
}

CLGDB_STATIC void clgdb_vote(local clgdb_ballot *group, private clgdb_member *me) {
    if (me->stop != 0)
        group->votes[me->round & 1] = CLGDB_VOTE(me->round, me->turns, me->stop);
}

// `self` is the work-item's index and the stop at which the group diverged. The first that waited there reports.
CLGDB_COLD void clgdb_look_into(CLGDB_LOG_PARAMETERS, local clgdb_ballot *group, uint phase, uint self,
                                constant uint *slots) {
    if (phase == 1 && (self & 0xfff) != 0) {
        atomic_min(&group->first, self);
    } else if (phase == 2 && ((self ^ group->first) & 0xfff) == 0) {
        atomic_inc(&group->arrived);
    } else if (phase == 2) {
        atomic_min(&group->other, self);
    } else if (phase == 3 && self == group->first) {
        ulong distance = (ulong)(((self ^ group->other) & 0xfff) == CLGDB_OTHER_TURN) << 48;
        uint index = group->other >> 12, stop = group->other & 0x7ff;
        for (uint axis = 0; axis < 3; index /= get_local_size(axis), axis++)
            distance |= (ulong)(ushort)(index % get_local_size(axis) - get_local_id(axis)) << 16 * axis;
        long counts = (ulong)CLGDB_GROUP_SIZE << 32 | group->arrived;
        clgdb_report(CLGDB_LOG, slots[self & 0x7ff], 0, counts, distance, stop == 0 ? 0 : slots[stop] + 1);
    }
}

// Tells whether the whole group has ended. All work-items get the same answer.
CLGDB_STATIC bool clgdb_count_votes(CLGDB_LOG_PARAMETERS, local clgdb_ballot *group, private clgdb_member *me,
                                    constant uint *slots) {
    uint round = me->round++, vote = group->votes[round & 1];
    bool have_all_ended = (vote ^ CLGDB_VOTE(round, 0, 0)) >> 28 != 0;
    if (me->phase > 0 || (!me->has_diverged && group->alarm == round)) {
        me->has_diverged = true;
        me->phase = (me->phase + 1) % 4;
        clgdb_look_into(CLGDB_LOG, group, me->phase, (uint)CLGDB_LOCAL_INDEX << 12 | me->earlier_stop, slots);
        return false;
    }
    uint difference = vote ^ CLGDB_VOTE(round, me->turns, me->stop);
    if (!me->has_diverged && !have_all_ended && difference != 0)
        group->alarm = round + 1;
    me->earlier_stop = me->stop | (difference != 0 && (difference & 0xfff) == 0 ? CLGDB_OTHER_TURN : 0);
    return have_all_ended;
}
