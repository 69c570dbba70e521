//! The race check beside a model that compares every pair of accesses, and on patterns that strain its cells.

mod support;

use clgdb_model::finding::{Checks, Finding, Kind};
use clgdb_runtime::Program;
use support::{Buffer, Random, all_checks, call, program};

const SEEDS: std::ops::Range<u64> = 0..1500;
const GROUP: usize = 6;
const ITEMS: usize = 3 * GROUP;
const PHASES: usize = 4;
const TURNS: usize = 2;
const ELEMENTS: usize = 24;

/// Each work-item makes the accesses that `plan` lists for it. No two write the same value.
const SOURCE: &str = "kernel void k(global const int2 *plan, global const int *fences, global TYPE *buffer) {
    local TYPE tile[ELEMENTS];
    int id = get_global_id(0), sum = 0;
    for (volatile int step = 0; step < DELAY; step++);
    for (int phase = 0; phase < PHASES; phase++) {
        for (int turn = 0; turn < TURNS; turn++) {
            int slot = (id * PHASES + phase) * TURNS + turn, at = plan[slot].y;
            switch (plan[slot].x) {
                case 1: sum += MEMORY[at]; break;
                case 2: MEMORY[at] = slot + 1; break;
                case 3: sum += vload4(0, MEMORY + at).x; break;
                case 4: vstore4((VECTOR)(slot + 1), 0, MEMORY + at); break;
#if ATOMICS
                case 5: atomic_or((volatile SPACE int *)(MEMORY + at), 0); break;
#endif
            }
        }
        barrier(fences[phase]);
    }
}";

#[derive(Clone, Copy, Debug)]
struct Access {
    item: usize,
    phase: usize,
    turn: usize,
    writes: bool,
    is_atomic: bool,
    first: usize,
    count: usize,
}

/// What decides the form of the cells.
#[derive(Clone, Copy)]
struct Setting {
    is_local: bool,
    has_atomics: bool,
    /// Whether a launch takes long enough to get several threads.
    is_parallel: bool,
    /// With a large one, the launch may write nearly all of its memory.
    buffer_words: usize,
}

const PLAIN: Setting =
    Setting { is_local: false, has_atomics: true, is_parallel: false, buffer_words: ELEMENTS };
const TYPES: [(&str, usize); 3] = [("uchar", 4), ("short", 2), ("int", 1)];

struct Plan {
    setting: Setting,
    /// How many elements an atomic operation covers.
    per_word: usize,
    /// Whether the barrier after each phase fences the memory.
    is_fenced: [bool; PHASES],
    accesses: Vec<Access>,
}

impl Plan {
    fn races(&self, a: &Access, b: &Access) -> bool {
        let is_ordered = match a.item / GROUP == b.item / GROUP {
            true => self.is_fenced[a.phase.min(b.phase)..a.phase.max(b.phase)].contains(&true),
            false => self.setting.is_local,
        };
        let overlaps = a.first < b.first + b.count && b.first < a.first + a.count;
        a.item != b.item && (a.writes || b.writes) && !(a.is_atomic && b.is_atomic) && overlaps && !is_ordered
    }

    /// Adds an access that races with another, or one that does not, if it finds one.
    fn add(&mut self, random: &mut Random, must_race: bool) -> bool {
        let candidate = |_| {
            let is_atomic = random.below(4) == 0 && self.setting.has_atomics;
            let count = if is_atomic { self.per_word } else { [1, 1, 1, 4][random.below(4)] };
            let first = random.below(ELEMENTS + 1 - count);
            Access {
                item: random.below(ITEMS),
                phase: random.below(PHASES),
                turn: random.below(TURNS),
                writes: is_atomic || random.below(2) == 0,
                is_atomic,
                first: if is_atomic { first - first % count } else { first },
                count,
            }
        };
        let found = (0..20).map(candidate).find(|new| {
            self.accesses.iter().all(|old| old.slot() != new.slot())
                && self.accesses.iter().any(|old| self.races(old, new)) == must_race
        });
        self.accesses.extend(found);
        found.is_some()
    }

    fn findings(&self, program: &Program) -> Vec<Finding> {
        let mut plan = [[0, 0]; ITEMS * PHASES * TURNS];
        for access in &self.accesses {
            let plain = 1 + i32::from(access.writes) + access.count as i32 / 2;
            plan[access.slot()] = [if access.is_atomic { 5 } else { plain }, access.first as i32];
        }
        let fences = self.is_fenced.map(|is_fenced| if is_fenced == self.setting.is_local { 1 } else { 2 });
        let buffers = [Buffer::of(plan), Buffer::of(fences), Buffer::of(vec![0; self.setting.buffer_words])];
        let call = buffers
            .iter()
            .fold(call(program, "k", &[ITEMS as u64], &[GROUP as u64]), |call, it| call.buffer(it));
        call.run(Checks::NONE.with(Kind::DataRace)).findings
    }

    /// Whether `message` names two work-items that do race on the element that it names, and how.
    fn bears_out(&self, message: &str) -> bool {
        let does = |access: &Access| match access.writes {
            _ if access.is_atomic => "atomically updates",
            true => "writes",
            false => "reads",
        };
        let pairs = self.accesses.iter().flat_map(|a| self.accesses.iter().map(move |b| (a, b)));
        pairs.filter(|(a, b)| self.races(a, b)).any(|(a, b)| {
            let mut both = a.first.max(b.first)..(a.first + a.count).min(b.first + b.count);
            let other_group = if a.item / GROUP == b.item / GROUP { "" } else { ", in another group," };
            message.starts_with(&format!("work-item {} {} ", a.item, does(a)))
                && both.any(|element| message.contains(&format!("[{element}] while")))
                && message.ends_with(&format!("work-item {}{other_group} {} it", b.item, does(b)))
        })
    }
}

impl Access {
    fn slot(&self) -> usize {
        (self.item * PHASES + self.phase) * TURNS + self.turn
    }
}

fn compare_with_model((ty, per_word): (&str, usize), setting: Setting) {
    let (space, memory) = if setting.is_local { ("local", "tile") } else { ("global", "buffer") };
    let sizes = format!("-DELEMENTS={ELEMENTS} -DPHASES={PHASES} -DTURNS={TURNS}");
    let parts = format!(
        "-DATOMICS={} -DDELAY={}",
        u8::from(setting.has_atomics),
        40_000 * u32::from(setting.is_parallel)
    );
    let program = program(
        SOURCE,
        &format!("{sizes} {parts} -DTYPE={ty} -DVECTOR={ty}4 -DSPACE={space} -DMEMORY={memory}"),
    );
    for seed in SEEDS {
        let mut random = Random(seed);
        let is_fenced = [(); PHASES].map(|()| random.below(3) > 0);
        let mut plan = Plan { setting, per_word, is_fenced, accesses: Vec::new() };
        (0..5 + random.below(60)).for_each(|_| _ = plan.add(&mut random, false));
        assert_eq!(plan.findings(&program), [], "seed {seed}");
        if plan.add(&mut random, true) {
            let messages: Vec<_> =
                plan.findings(&program).into_iter().map(|finding| finding.message).collect();
            let is_right = !messages.is_empty() && messages.iter().all(|message| plan.bears_out(message));
            assert!(is_right, "seed {seed}: {messages:?} for {:?}", plan.accesses.last());
        }
    }
}

#[test]
fn races_in_a_buffer_are_the_models() {
    TYPES.into_iter().for_each(|ty| compare_with_model(ty, PLAIN));
}

#[test]
fn races_in_a_buffer_are_the_models_on_several_threads() {
    TYPES.into_iter().for_each(|ty| compare_with_model(ty, Setting { is_parallel: true, ..PLAIN }));
}

#[test]
fn races_in_compact_cells_are_the_models() {
    for has_atomics in [false, true] {
        let setting = Setting { has_atomics, is_parallel: true, buffer_words: 4096, ..PLAIN };
        TYPES.into_iter().for_each(|ty| compare_with_model(ty, setting));
    }
}

#[test]
fn races_in_local_memory_are_the_models() {
    [("uchar", 4), ("int", 1)]
        .into_iter()
        .for_each(|ty| compare_with_model(ty, Setting { is_local: true, ..PLAIN }));
}

#[test]
fn one_stray_byte_in_a_large_transposition_is_found() {
    let source = "kernel void k(global uchar *out, int stray) {
        int i = get_global_id(0);
        out[i % 2000 * 1000 + i / 2000] = 1;
        if (i == 1999999)
            out[stray] = 2;
    }";
    let (program, out) = (program(source, ""), Buffer::new(2_000_000));
    let run =
        |stray: i32| call(&program, "k", &[2_000_000], &[100]).buffer(&out).value(stray).run(all_checks());
    assert_eq!(run(1_999_999).findings, []);
    assert_eq!(
        run(5001).only(Kind::DataRace).message,
        "work-item 1999999 writes out[5001] while work-item 2005, in another group, writes it"
    );
}

#[test]
fn a_race_on_a_byte_is_found_after_many_rounds_of_barriers() {
    let source = "kernel void k(global uchar *cells, global uchar *mask, int stray) {
        int me = get_local_id(0);
        mask[me] = me;
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (int round = 0; round < 20000; round++) {
            uchar next = cells[(me + 1) % 8] + cells[(me + 7) % 8] + mask[me ^ 1];
            barrier(CLK_GLOBAL_MEM_FENCE);
            cells[me] = next;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
        mask[me] = cells[me];
        if (me == 7)
            cells[stray] = 1;
    }";
    let (program, [cells, mask]) = (program(source, ""), [(); 2].map(|()| Buffer::of([0u8; 8])));
    let run = |stray: i32| {
        call(&program, "k", &[8], &[8]).buffer(&cells).buffer(&mask).value(stray).run(all_checks())
    };
    assert_eq!(run(7).findings, []);
    assert_eq!(run(2).only(Kind::DataRace).message, "work-item 2 reads cells[2] while work-item 7 writes it");
}

#[test]
fn a_rival_that_there_was_no_room_for_is_not_made_up() {
    let source = "kernel void k(global int *values, int target) {
        int sum = 0;
        for (int at = 0; at < 5000; at++)
            sum += values[at];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0)
            values[target] = sum;
    }";
    let (program, values) = (program(source, ""), Buffer::of([0; 5000]));
    let message = |target: i32| {
        let outcome = call(&program, "k", &[2], &[2]).buffer(&values).value(target).run(all_checks());
        outcome.only(Kind::DataRace).message.clone()
    };
    assert_eq!(message(9), "work-item 1 reads values[9] while work-item 0 writes it");
    assert_eq!(message(4999), "work-item 0 writes values[4999] while another work-item reads it");
}

#[test]
fn too_many_patterns_of_bytes_are_owned_up_to_and_writes_are_still_kept() {
    let source = "kernel void k(global const int *in, global uchar *bytes, global int *out, int stray) {
        uint i = get_global_id(0), me = get_local_id(0);
        bytes[i] = in[i];
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = bytes[i - me + (i * 2654435761u >> 20)];
        if (i == 65535)
            out[i] = bytes[stray];
    }";
    let (program, bytes, out) = (program(source, ""), Buffer::new(1 << 16), Buffer::new(4 << 16));
    let input = Buffer::of(0..1 << 16);
    let run = |stray: i32| {
        let call = call(&program, "k", &[1 << 16], &[4096]).buffer(&input);
        call.buffer(&bytes).buffer(&out).value(stray).run(all_checks())
    };
    let outcome = run(65535);
    let finding = outcome.only(Kind::Unsupported);
    assert!(finding.message.starts_with("the race check may miss a race"), "{}", finding.message);
    assert_eq!(finding.location.as_ref().unwrap().line, 5);
    assert_eq!(
        run(60000).only(Kind::DataRace).message,
        "work-item 65535 reads bytes[60000] while work-item 60000, in another group, writes it"
    );
}
