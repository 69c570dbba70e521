//! A launch with sieves must end as one with the full checks does: the same findings, bytes and written bytes.

mod support;

use clgdb_model::finding::Finding;
use clgdb_runtime::{Kernel, Program};
use support::{Buffer, Random, all_checks, call, program};

const SEEDS: std::ops::Range<u64> = 0..400;
const GROUP: usize = 4;
const ITEMS: usize = 3 * GROUP;
const PHASES: usize = 3;
const TURNS: usize = 3;
/// The elements for each work-item.
const SHARE: usize = 4;

/// Each work-item makes the accesses that `plan` lists for it, and no value that it reads is lost.
const SOURCE: &str = "kernel void k(global const int2 *plan, global const int *fences, global TYPE *buffer, global int *sums) {
    local TYPE tile[GROUP * SHARE];
    int id = get_global_id(0), sum = 0;
    TYPE unwritten[2];
    for (int phase = 0; phase < PHASES; phase++) {
        for (int turn = 0; turn < TURNS; turn++) {
            int slot = (id * PHASES + phase) * TURNS + turn, at = plan[slot].y;
            switch (plan[slot].x) {
                case 1: sum += MEMORY[at]; break;
                case 2: MEMORY[at] = slot % 100; break;
                case 3: sum += vload4(0, MEMORY + at).w; break;
                case 4: vstore4((VECTOR)(slot % 100), 0, MEMORY + at); break;
                case 5: MEMORY[at] = unwritten[slot & 1]; break;
#ifdef ATOMICS
                case 6: atomic_inc(MEMORY + at); break;
#endif
            }
        }
        barrier(fences[phase]);
    }
    sums[id] = sum;
}";

struct Plan {
    accesses: Vec<[i32; 2]>,
    fences: Vec<i32>,
    is_written: bool,
}

impl Plan {
    /// Nearly all accesses are such as a sieve passes. One or two may be anything.
    fn new(random: &mut Random, is_local: bool) -> Plan {
        let members = if is_local { GROUP } else { ITEMS };
        let mut accesses = vec![[0, 0]; ITEMS * PHASES * TURNS];
        for (item, own) in accesses.chunks_mut(PHASES * TURNS).enumerate() {
            let first = |item: usize| (item % members * SHARE) as i32;
            own[0] = [4, first(item)];
            own[1] = [1 + random.below(2) as i32, first(item) + random.below(SHARE) as i32];
            if is_local {
                own[TURNS] = [3, first(item + random.below(GROUP))];
                own[2 * TURNS] = [6, random.below(3) as i32];
            }
        }
        for _ in 0..random.below(3) {
            let at = random.below(accesses.len());
            accesses[at] = [random.below(7) as i32, random.below(members * SHARE - 3) as i32];
        }
        let fences = (0..PHASES).map(|_| if random.below(10) == 0 { 2 } else { 3 }).collect();
        Plan { accesses, fences, is_written: random.below(2) == 0 }
    }

    fn run(&self, program: &Program, kernel: &Kernel) -> (Vec<Finding>, Vec<Vec<u8>>, String) {
        let size = ITEMS * SHARE * size_of::<i32>();
        let buffer = if self.is_written { Buffer::of(vec![7u8; size]) } else { Buffer::new(size) };
        let buffers = [
            Buffer::of(self.accesses.clone()),
            Buffer::of(self.fences.clone()),
            buffer,
            Buffer::new(4 * ITEMS),
        ];
        let call = call(program, "k", &[ITEMS as u64], &[GROUP as u64]);
        let outcome = buffers.iter().fold(call, |call, it| call.buffer(it)).run_on(kernel, &|| {});
        let gaps = buffers[2].initialized.unwritten(0..size as u64);
        (outcome.findings, buffers.iter().map(Buffer::read).collect(), format!("{gaps:?}"))
    }
}

/// A kernel that has had no launch, and so has lost no sieve.
fn fresh(program: &Program) -> Kernel {
    let used = program.kernel("k", all_checks()).unwrap();
    Kernel::new(used.code.clone(), None, used.signature.clone(), program.source()).unwrap()
}

fn compare(options: &str, is_local: bool) {
    let memory = if is_local { "tile" } else { "buffer" };
    let sizes = format!("-DGROUP={GROUP} -DSHARE={SHARE} -DPHASES={PHASES} -DTURNS={TURNS}");
    let program = program(SOURCE, &format!("{options} {sizes} -DMEMORY={memory}"));
    let (mut passed, mut faulty) = (0, 0);
    for seed in SEEDS {
        let (plan, sieved, exact) =
            (Plan::new(&mut Random(seed), is_local), fresh(&program), fresh(&program));
        exact.keep_order();
        let expected = plan.run(&program, &exact);
        assert_eq!(plan.run(&program, &sieved), expected, "seed {seed}");
        passed += u64::from((0..8).all(|area| sieved.may_sieve(area)));
        faulty += u64::from(!expected.0.is_empty());
    }
    assert!(passed > SEEDS.end / 5 && faulty > SEEDS.end / 5, "{passed} passed, and {faulty} were faulty");
}

#[test]
fn local_words() {
    compare("-DTYPE=int -DVECTOR=int4 -DATOMICS", true);
}

#[test]
fn local_bytes() {
    compare("-DTYPE=uchar -DVECTOR=uchar4", true);
}

#[test]
fn global_words() {
    compare("-DTYPE=int -DVECTOR=int4 -DATOMICS", false);
}

#[test]
fn global_bytes() {
    compare("-DTYPE=uchar -DVECTOR=uchar4", false);
}
