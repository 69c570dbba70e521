//! Generated kernels, with and without a planted fault. The correct ones must give no finding and the
//! results that a model in Rust gives; the others must give the fault's kind on its line.

mod support;

use std::fmt::Write;

use clgdb_model::finding::Kind;
use support::{Buffer, Random, all_checks, call, program};

const SEEDS: std::ops::Range<u64> = 0..8;
const GROUPS: usize = 3;

/// Each step changes every work-item's `x`, in a way that leans on one check.
#[derive(Clone, Copy)]
enum Step {
    /// Takes the value of the work-item this far on, through memory in this space.
    Exchange {
        space: &'static str,
        distance: usize,
    },
    Gather {
        stride: usize,
    },
    /// Goes through a private array of this length.
    Spread {
        length: usize,
    },
    Divide {
        modulus: u32,
    },
}

impl Step {
    fn random(random: &mut Random, size: usize) -> Step {
        match random.below(5) {
            0 => Step::Exchange { space: "LOCAL", distance: 1 + random.below(size - 1) },
            1 => Step::Exchange { space: "GLOBAL", distance: 1 + random.below(size - 1) },
            2 => Step::Gather { stride: 1 + random.below(9) },
            3 => Step::Spread { length: 2 + random.below(20) },
            _ => Step::Divide { modulus: 2 + random.below(4) as u32 },
        }
    }

    /// One line of source, and what the checks must say of its faulty form.
    fn source(self, is_faulty: bool) -> (String, Kind) {
        let slip = usize::from(is_faulty);
        match self {
            Step::Exchange { space, distance } => {
                let (cells, wait) =
                    (space.to_lowercase() + "_cells", format!("barrier(CLK_{space}_MEM_FENCE);"));
                let between = if is_faulty { "" } else { &wait };
                (
                    format!(
                        "{cells}[me] = x; {between} x ^= fetch_{cells}({cells}, (me + {distance}) % SIZE); {wait}"
                    ),
                    Kind::DataRace,
                )
            }
            Step::Gather { stride } => {
                (format!("x += in[(id * {stride}) % TOTAL] + in[id + {slip}];"), Kind::OutOfBounds)
            }
            Step::Spread { length } => {
                let fill = format!("for (uint i = {slip}; i < {length}; i++) own[i] = x + i;");
                (
                    format!("{{ uint own[{length}]; {fill} if (own[me % {length}] & 1) x++; }}"),
                    Kind::Uninitialized,
                )
            }
            Step::Divide { modulus } => {
                (format!("x += x / (me % {modulus} + 1 - {slip});"), Kind::DivideByZero)
            }
        }
    }

    fn apply(self, old: &[u32], size: usize) -> Vec<u32> {
        let new = |(id, &x): (usize, &u32)| match (self, id % size) {
            (Step::Exchange { distance, .. }, me) => x ^ old[id - me + (me + distance) % size],
            (Step::Gather { stride }, _) => x.wrapping_add((id * stride % old.len() + id) as u32),
            (Step::Spread { length }, me) => x.wrapping_add(x.wrapping_add((me % length) as u32) & 1),
            (Step::Divide { modulus }, me) => x.wrapping_add(x / (me as u32 % modulus + 1)),
        };
        old.iter().enumerate().map(new).collect()
    }
}

const HEAD: &str = "uint fetch_local_cells(local uint *cells, uint at) { return cells[at]; }
uint fetch_global_cells(global uint *cells, uint at) { return cells[at]; }
kernel void k(global const uint *in, global uint *shared, global uint *out) {
    local uint local_cells[SIZE];
    global uint *global_cells = shared + get_group_id(0) * SIZE;
    uint id = get_global_id(0), me = get_local_id(0), x = id * 2654435761u;
";

fn source(steps: &[Step], faulty: Option<usize>) -> String {
    let mut text = HEAD.to_owned();
    for (at, step) in steps.iter().enumerate() {
        writeln!(text, "    {}", step.source(faulty == Some(at)).0).unwrap();
    }
    text + "    out[id] = x;\n}"
}

#[test]
fn planted_faults_are_found_and_nothing_else() {
    for seed in SEEDS {
        let mut random = Random(seed);
        let size = 2 + random.below(40);
        let steps: Vec<_> = (0..2 + random.below(6)).map(|_| Step::random(&mut random, size)).collect();
        let (total, faulty) = (GROUPS * size, random.below(steps.len()));
        let (input, out) = (Buffer::of(0..total as u32), Buffer::new(4 * total));
        let run = |text: &str| {
            let (program, shared) =
                (program(text, &format!("-DSIZE={size} -DTOTAL={total}")), Buffer::new(4 * total));
            call(&program, "k", &[total as u64], &[size as u64])
                .buffer(&input)
                .buffer(&shared)
                .buffer(&out)
                .run(all_checks())
                .findings
        };

        let text = source(&steps, None);
        assert_eq!(run(&text), [], "seed {seed}:\n{text}");
        let start = (0..total as u32).map(|id| id.wrapping_mul(2654435761)).collect();
        assert_eq!(
            out.read::<u32>(),
            steps.iter().fold(start, |values: Vec<_>, step| step.apply(&values, size)),
            "seed {seed}:\n{text}"
        );

        let (text, line) = (source(&steps, Some(faulty)), (HEAD.lines().count() + faulty + 1) as u32);
        let [finding] = &run(&text)[..] else { panic!("seed {seed}: not one finding for\n{text}") };
        let mut places =
            finding.location.iter().chain(finding.related.iter().flat_map(|related| &related.location));
        assert_eq!(finding.kind, steps[faulty].source(true).1, "seed {seed}:\n{text}");
        assert!(places.any(|place| place.line == line), "seed {seed}: {finding:?}\n{text}");
    }
}
