//! Order through atomic operations: the race check beside a model with full vector clocks, and on the usual idioms.

mod support;

use clgdb_kernel_abi::fences::Scope;
use clgdb_model::finding::{Checks, Finding, Kind, Severity};
use clgdb_runtime::Program;
use support::{Buffer, Random, call, program};

const GROUP: usize = 3;
const SUB_GROUP: usize = 2;
const ITEMS: usize = 3 * GROUP;
const PHASES: usize = 3;
const TURNS: usize = 3;
const SLOTS: usize = ITEMS * PHASES * TURNS;

/// Each work-item takes the steps that `plan` lists for it, and `trace` gets their order.
const SOURCE: &str = "
#define UPDATES(first, object, scope) \
    case first: sum += atomic_fetch_add_explicit(object, 1, memory_order_relaxed, scope); break; \
    case first + 2: sum += atomic_fetch_add_explicit(object, 1, memory_order_acquire, scope); break; \
    case first + 3: sum += atomic_fetch_add_explicit(object, 1, memory_order_release, scope); break; \
    case first + 4: sum += atomic_fetch_add_explicit(object, 1, memory_order_acq_rel, scope); break; \
    case first + 5: sum += atomic_fetch_add_explicit(object, 1, memory_order_seq_cst, scope); break; \
    case first + 100: atomic_store_explicit(object, 1, memory_order_relaxed, scope); break; \
    case first + 103: atomic_store_explicit(object, 1, memory_order_release, scope); break;
kernel void k(global const int4 *plan, global const int *fences, global atomic_int *flags, global int *data,
              global int *trace, global int *count, global int *sums) {
    local atomic_int flag;
    local int word;
    int id = get_global_id(0), sum = 0;
    for (int phase = 0; phase < PHASES; phase++) {
        for (int turn = 0; turn < TURNS; turn++) {
            int slot = (id * PHASES + phase) * TURNS + turn;
            int4 step = plan[slot];
            trace[atomic_inc(count)] = slot;
            switch (step.x) {
                case 1: *data = slot + 1; break;
                case 2: word = slot + 1; break;
                case 3: atomic_work_item_fence(step.y, step.z, step.w); break;
                UPDATES(10, flags + step.y, memory_scope_device)
                UPDATES(20, flags + 2 + get_group_id(0), memory_scope_work_group)
                UPDATES(30, &flag, memory_scope_work_group)
#if SUB_GROUPS
                UPDATES(40, flags + 5 + 2 * get_group_id(0) + get_sub_group_id(), memory_scope_sub_group)
#endif
            }
        }
        barrier(fences[phase]);
    }
    sums[id] = sum;
}";

const LOCAL: usize = 1;
const GLOBAL: usize = 2;
const ACQUIRING: [usize; 3] = [2, 4, 5];
const RELEASING: [usize; 3] = [3, 4, 5];
const SEQUENTIAL: usize = 5;

/// What plans have besides updates, writes and barriers.
#[derive(Clone, Copy, Default)]
struct Features {
    fences: bool,
    stores: bool,
    sub_groups: bool,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Nothing,
    Write,
    Fence {
        flags: usize,
        order: usize,
        scope: Scope,
    },
    /// Objects 0 and 1 are the launch's, 2 is the group's in global memory, 3 is local, and 4 is the sub-group's.
    Update {
        object: usize,
        order: usize,
        is_store: bool,
    },
}

/// For each work-item, how many of its writes are known.
type Clock = [usize; ITEMS];

fn join(clock: &mut Clock, other: &Clock) {
    (0..ITEMS).for_each(|item| clock[item] = clock[item].max(other[item]));
}

/// One side of a pair that may synchronise.
#[derive(Clone, Copy)]
struct Side {
    item: usize,
    scope: Scope,
    clock: Clock,
}

/// The first work-item of those that share this scope with `item`.
fn leader(item: usize, scope: Scope) -> usize {
    match scope {
        Scope::SubGroup => item - item % GROUP % SUB_GROUP,
        Scope::Group => item - item % GROUP,
        Scope::Device => 0,
    }
}

#[derive(Debug)]
struct Plan {
    /// The memory of the two writes.
    space: usize,
    barriers: [usize; PHASES],
    steps: Vec<Step>,
}

impl Plan {
    fn new(random: &mut Random, features: Features) -> Plan {
        let (objects, scopes) = match features.sub_groups {
            true => (&[0, 2, 3, 4, 4][..], Scope::ALL),
            false => (&[0, 1, 2, 3][..], [Scope::Group, Scope::Device, Scope::Device]),
        };
        let mut step = |_| match random.below(6) {
            0 => Step::Nothing,
            1 | 2 if features.fences => Step::Fence {
                flags: 1 + random.below(3),
                order: 2 + random.below(4),
                scope: scopes[random.below(3)],
            },
            3 if features.stores => Step::Update {
                object: objects[random.below(objects.len())],
                order: [0, 3][random.below(2)],
                is_store: true,
            },
            _ => Step::Update {
                object: objects[random.below(objects.len())],
                order: [0, 0, 2, 3, 4, 5][random.below(6)],
                is_store: false,
            },
        };
        let mut steps: Vec<_> = (0..SLOTS).map(&mut step).collect();
        let space = [LOCAL, GLOBAL, GLOBAL][random.below(3)];
        let items = if space == LOCAL { GROUP } else { ITEMS };
        let first = random.below(items);
        for item in [first, (first + 1 + random.below(items - 1)) % items] {
            steps[item * PHASES * TURNS + random.below(PHASES * TURNS)] = Step::Write;
        }
        Plan { space, barriers: [(); PHASES].map(|()| random.below(4)), steps }
    }

    /// Gives the findings, and the slots in the order in which they ran.
    fn run(&self, program: &Program) -> (Vec<Finding>, Vec<i32>) {
        let code = |step: &Step| match *step {
            Step::Nothing => [0; 4],
            Step::Write => [if self.space == GLOBAL { 1 } else { 2 }, 0, 0, 0],
            Step::Fence { flags, order, scope } => [3, flags, order, [4, 1, 2][scope as usize]],
            Step::Update { object, order, is_store } => {
                [100 * usize::from(is_store) + 10 * object.max(1) + order, object, 0, 0]
            }
        };
        let plan = Buffer::of(self.steps.iter().map(|step| code(step).map(|word| word as i32)));
        let [flags, data, trace, count, sums] = [(); 5].map(|()| Buffer::of([0; SLOTS]));
        let fences = Buffer::of(self.barriers.map(|flags| flags as i32));
        let mut call = [&plan, &fences, &flags, &data, &trace, &count, &sums]
            .into_iter()
            .fold(call(program, "k", &[ITEMS as u64], &[GROUP as u64]), |call, it| call.buffer(it));
        call.launch.sub_group_size = SUB_GROUP as u32;
        (call.run(Checks::NONE.with(Kind::DataRace)).findings, trace.read())
    }

    /// Whether the first write happens before the second, by the specification's rules for `space`.
    fn is_ordered(&self, trace: &[i32]) -> bool {
        let mut clocks = [[0; ITEMS]; ITEMS];
        // By work-item: its release fences with their flags, and the releases that it has read with their memory.
        let mut fences = vec![Vec::<(usize, Side)>::new(); ITEMS];
        let mut read = vec![Vec::<(usize, Side)>::new(); ITEMS];
        // By object and leader: the releases, and whether each counts for an operation that is not sequential.
        let mut released = vec![Vec::<(Side, bool)>::new(); 5 * ITEMS];
        let (mut phases, mut writer) = ([0; ITEMS / GROUP], None);
        for slot in trace.iter().map(|slot| *slot as usize) {
            let (item, phase) = (slot / TURNS / PHASES, slot / TURNS % PHASES);
            let group = item / GROUP;
            let reaches = |side: &Side, scope: Scope| {
                let narrower = scope.min(side.scope);
                leader(side.item, narrower) == leader(item, narrower)
            };
            if std::mem::replace(&mut phases[group], phase) < phase
                && self.barriers[phase - 1] & self.space != 0
            {
                let mut all = [0; ITEMS];
                clocks[group * GROUP..][..GROUP].iter().for_each(|own| join(&mut all, own));
                clocks[group * GROUP..][..GROUP].fill(all);
            }
            match self.steps[slot] {
                Step::Write => match writer.replace(item) {
                    Some(first) => return clocks[item][first] > 0,
                    None => clocks[item][item] = 1,
                },
                Step::Fence { flags, order, scope } if flags & self.space != 0 => {
                    for (memory, side) in read[item].iter().filter(|_| ACQUIRING.contains(&order)) {
                        if flags & memory != 0 && reaches(side, scope) {
                            join(&mut clocks[item], &side.clock);
                        }
                    }
                    if RELEASING.contains(&order) {
                        fences[item].push((flags, Side { item, scope, clock: clocks[item] }));
                    }
                }
                Step::Update { object, order, is_store } => {
                    let memory = if object == 3 { LOCAL } else { GLOBAL };
                    let scope = Scope::ALL[[2, 2, 1, 1, 0][object]];
                    let releases = &mut released[object + 5 * leader(item, scope)];
                    releases.retain(|(side, _)| !is_store || side.item == item);
                    let applies = memory == self.space || order == SEQUENTIAL;
                    for (side, is_fenced) in releases.iter().filter(|_| !is_store) {
                        let is_paired = memory == self.space || !is_fenced;
                        if applies && is_paired && ACQUIRING.contains(&order) && reaches(side, scope) {
                            join(&mut clocks[item], &side.clock);
                        }
                        read[item].extend((memory == self.space || *is_fenced).then_some((memory, *side)));
                    }
                    let by_fences = fences[item].iter().filter(|(flags, _)| flags & memory != 0);
                    releases.extend(by_fences.map(|(_, side)| (*side, true)));
                    if applies && RELEASING.contains(&order) {
                        releases.push((Side { item, scope, clock: clocks[item] }, false));
                    }
                }
                _ => {}
            }
        }
        unreachable!("a plan has two writes")
    }
}

/// Gives how many plans have a race, and how many of those races were missed.
fn compare_with_model(features: Features) -> (usize, usize) {
    let sub_groups = u8::from(features.sub_groups);
    let program = program(
        SOURCE,
        &format!("-cl-std=CL2.0 -DPHASES={PHASES} -DTURNS={TURNS} -DSUB_GROUPS={sub_groups}"),
    );
    let (mut races, mut missed) = (0, 0);
    for seed in 0..2000 {
        let plan = Plan::new(&mut Random(seed), features);
        let (findings, trace) = plan.run(&program);
        if plan.is_ordered(&trace) {
            assert_eq!(findings, [], "seed {seed}: {plan:?}");
        } else {
            (races, missed) = (races + 1, missed + usize::from(findings.is_empty()));
        }
    }
    assert!((400..1600).contains(&races), "{races} races test only one side");
    (races, missed)
}

#[test]
fn orders_scopes_and_address_spaces_are_the_models() {
    assert_eq!(compare_with_model(Features::default()).1, 0);
    assert_eq!(compare_with_model(Features { sub_groups: true, ..Features::default() }).1, 0);
}

/// docs/kernel-checks.md lists the stores that leave a release sequence alone.
#[test]
fn stores_end_release_sequences() {
    let (races, missed) = compare_with_model(Features { stores: true, ..Features::default() });
    assert!(missed * 100 < races, "{missed} of {races} races were missed");
}

/// docs/kernel-checks.md lists what a fence orders beyond the specification.
#[test]
fn fences_make_up_no_race_and_hide_few() {
    for all in [false, true] {
        let (races, missed) = compare_with_model(Features { fences: true, stores: all, sub_groups: all });
        assert!(missed * 20 < races, "{missed} of {races} races were missed");
    }
}

const IDIOMS: &str = "
#define KERNEL(name) kernel void name(volatile global int *flags, global int *data, int variant)
#define ID get_global_id(0)
#define ME get_local_id(0)
#define GROUP get_group_id(0)
#define GROUPS get_num_groups(0)
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#define C11 ((global atomic_int *)flags)

KERNEL(last_group) {
    local bool is_last;
    data[1 + ID] = 1;
    if (variant == 0)
        FENCE;
    if (variant == 1)
        work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ME == 0)
        is_last = atomic_inc(flags) == GROUPS - 1;
    barrier(CLK_LOCAL_MEM_FENCE | (variant == 1 ? CLK_GLOBAL_MEM_FENCE : 0));
    for (int at = 0; at < get_global_size(0) && is_last && ME == 1; at++) {
        data[0] += data[1 + at];
        flags[0] = 0;
    }
}

KERNEL(last_group_of_leaders) {
    local bool is_last;
    if (ME == 0) {
        data[GROUP] = 1;
        if (variant == 0)
            FENCE;
        is_last = (variant == 0 ? atomic_inc(flags) : atomic_fetch_add(C11, 1)) == GROUPS - 1;
    }
    barrier(variant == 0 ? CLK_LOCAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last)
        data[GROUPS + ME] = data[ME];
}

KERNEL(last_item) {
    data[1 + ID] = 1;
    if (variant == 1 || variant == 2)
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    if (atomic_fetch_add_explicit(C11, 1, memory_order_relaxed, memory_scope_device) < get_global_size(0) - 1)
        return;
    if (variant == 2)
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    for (int at = 0; at < get_global_size(0); at++)
        data[0] += data[1 + at];
}

KERNEL(lock_for_each_bucket) {
    for (int round = 0; round < 40; round++) {
        int bucket = (ID * 7 + round) % 50;
        while (atomic_cmpxchg(flags + (variant ? ID % 2 : bucket), 0, 1) != 0);
        data[bucket] += 1;
        FENCE;
        atomic_xchg(flags + (variant ? ID % 2 : bucket), 0);
    }
}

KERNEL(lock_taken_for_the_group) {
    while (ME == 0 && atomic_xchg(flags, 1));
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[ME] += 1;
    if (variant == 0)
        barrier(CLK_GLOBAL_MEM_FENCE);
    if (ME == 0)
        atomic_xchg(flags, 0);
}

KERNEL(ticket_lock) {
    volatile global int *own = flags + (variant == 1 ? 0 : 2 * GROUP);
    int ticket = atomic_inc(own);
    while (atomic_add(own + 1, 0) != ticket);
    data[own - flags] += 1;
    if (variant != 2)
        FENCE;
    atomic_inc(own + 1);
}

KERNEL(chain_of_flags) {
    while (ID > 0 && !atomic_load_explicit(C11 + ID - 1, memory_order_acquire));
    data[ID] = data[0] + 1;
    atomic_store_explicit(C11 + ID, 1, memory_order_release);
    if (variant == 1 && ID == 0)
        data[0] = 5;
}

KERNEL(queue) {
    if (ME % 2) {
        int slot = atomic_inc(flags);
        data[slot] = ID;
        FENCE;
        atomic_xchg(flags + 2 + slot, 1);
    } else {
        int slot = atomic_inc(flags + 1);
        while (variant == 0 && !atomic_or(flags + 2 + slot, 0));
        data[slot] += 1;
    }
}

KERNEL(volatile_flag) {
    if (ID == 9) {
        data[0] = 1;
        FENCE;
        flags[0] = 1;
        if (variant == 1)
            data[0] = 2;
    } else if (ID == 0) {
        while (!flags[0]);
        data[1] = data[0];
    }
}

#define IS_STILL_ZERO(success, failure) \\
    atomic_compare_exchange_strong_explicit(C11, &zero, 0, memory_order_##success, memory_order_##failure)
KERNEL(flag_seen_by_a_failed_exchange) {
    int zero = 0;
    if (ID == 0) {
        data[0] = 1;
        atomic_store_explicit(C11, 1, memory_order_release);
    } else if (ID == 9) {
        while (variant == 0 && IS_STILL_ZERO(acq_rel, relaxed));
        while (variant == 1 && IS_STILL_ZERO(acq_rel, acquire));
        while (variant == 2 && IS_STILL_ZERO(release, acquire));
        while (variant == 3 && atomic_compare_exchange_strong(C11, &zero, 0));
        data[1] = data[0];
    }
}

#define SEES(value, order) while (atomic_load_explicit(C11, memory_order_##order) != value)
KERNEL(flag_passed_on) {
    if (ID == 0) {
        data[0] = 1;
        atomic_store_explicit(C11, 1, memory_order_release);
        if (variant == 4)
            atomic_store_explicit(C11, 2, memory_order_relaxed);
    } else if (ID == 9 && variant != 4) {
        SEES(1, relaxed);
        if (variant == 0)
            atomic_store_explicit(C11, 2, memory_order_relaxed);
        if (variant == 1)
            atomic_exchange_explicit(C11, 2, memory_order_relaxed);
        if (variant == 2)
            SEES(1, acquire);
        if (variant == 2 || variant == 3)
            atomic_store_explicit(C11, 2, memory_order_release);
    } else if (ID == 20) {
        SEES(2, acquire);
        data[1] = data[0];
    }
}

KERNEL(sub_group_scope) {
    atomic_fetch_add_explicit(C11 + (variant ? GROUP : ID / 4), 1, memory_order_relaxed, memory_scope_sub_group);
}

KERNEL(sub_group_fence) {
    if (ID == 0) {
        data[0] = 1;
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_sub_group);
        atomic_store_explicit(C11, 1, memory_order_relaxed);
    } else if (ID == (variant ? 4 : 3)) {
        SEES(1, acquire);
        data[1] = data[0];
    }
}

KERNEL(group_scope) {
    atomic_fetch_add_explicit(C11 + (variant ? 0 : GROUP), 1, memory_order_relaxed, memory_scope_work_group);
}";

#[test]
fn idioms_are_silent_or_warnings_and_their_faults_are_errors() {
    use Severity::{Error, Warning};
    let program = program(IDIOMS, "-cl-std=CL2.0");
    let mut failures = Vec::new();
    for (kernel, variant, expected) in [
        ("last_group", 0, Some((Warning, "order nothing between groups"))),
        ("last_group", 1, None),
        ("last_group", 2, Some((Error, "the update of flags[0] orders no other access: put mem_fence"))),
        ("last_group_of_leaders", 0, Some((Warning, "order nothing between groups"))),
        ("last_group_of_leaders", 1, None),
        ("last_item", 0, Some((Error, "the update of flags[0] has memory_order_relaxed"))),
        ("last_item", 1, Some((Error, "released, but not acquired"))),
        ("last_item", 2, None),
        ("lock_for_each_bucket", 0, None),
        ("lock_for_each_bucket", 1, Some((Error, ""))),
        ("lock_taken_for_the_group", 0, None),
        ("lock_taken_for_the_group", 1, Some((Error, ""))),
        ("ticket_lock", 0, None),
        ("ticket_lock", 1, Some((Warning, "order nothing between groups"))),
        ("ticket_lock", 2, Some((Error, "the update of flags[1] orders no other access"))),
        ("chain_of_flags", 0, None),
        ("chain_of_flags", 1, Some((Error, ""))),
        ("queue", 0, None),
        ("queue", 1, Some((Error, ""))),
        ("volatile_flag", 0, Some((Warning, "a volatile access is not atomic"))),
        ("volatile_flag", 1, Some((Error, ""))),
        ("flag_seen_by_a_failed_exchange", 0, Some((Error, "released, but not acquired"))),
        ("flag_seen_by_a_failed_exchange", 1, None),
        ("flag_seen_by_a_failed_exchange", 2, None),
        ("flag_seen_by_a_failed_exchange", 3, None),
        ("flag_passed_on", 0, Some((Error, "ends the release sequence"))),
        ("flag_passed_on", 1, None),
        ("flag_passed_on", 2, None),
        ("flag_passed_on", 3, Some((Error, "ends the release sequence"))),
        ("flag_passed_on", 4, None),
        ("sub_group_scope", 0, None),
        ("sub_group_scope", 1, Some((Error, "atomic only within its sub-group"))),
        ("sub_group_fence", 0, None),
        ("sub_group_fence", 1, Some((Error, "publishes no other access"))),
        ("group_scope", 0, None),
        ("group_scope", 1, Some((Error, "memory_scope_device"))),
    ] {
        let [flags, data] = [(); 2].map(|()| Buffer::of([0; 128]));
        let call = call(&program, kernel, &[64], &[8]).buffer(&flags).buffer(&data).value(variant);
        let outcome = call.run(Checks::NONE.with(Kind::DataRace));
        let found = outcome.findings.first().map(|first| (first.severity, first.help.as_deref().unwrap()));
        let is_right = match found.zip(expected) {
            Some(((own, help), (severity, words))) => own == severity && help.contains(words),
            None => found == expected,
        };
        if !is_right || outcome.aborted.is_some() {
            failures.push(format!("{kernel} {variant}: {found:?}, {:?}", outcome.aborted));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
