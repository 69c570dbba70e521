//! Pairs the commands of two runs, of which each may have some that the other lacks.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use clgdb_capture::recording::Command;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_deadline};

/// What makes two commands the same one.
fn kind(command: &Command) -> (&str, Option<u64>) {
    let size = command
        .transfer
        .as_ref()
        .and_then(|it| it.target.or(it.source))
        .map(|area| area.region.iter().fold(1, |all: u64, it| all.wrapping_mul(*it)));
    (command.kernel.as_ref().map_or(&command.call, |(name, _)| name), size)
}

fn digests(command: &Command) -> Vec<u64> {
    let after = command.results.iter().flat_map(|results| &results.after);
    after.chain(command.transfer.iter().flat_map(|it| &it.data)).map(|blob| blob.digest).collect()
}

fn stretches<K: Eq + Hash + Ord>(
    keys: &[Vec<K>; 2],
    [old, new]: [Range<usize>; 2],
) -> Vec<(bool, [Range<usize>; 2])> {
    let deadline = Some(Instant::now() + Duration::from_secs(10));
    let changes = capture_diff_deadline(Algorithm::Myers, &keys[0], old, &keys[1], new, deadline);
    changes
        .iter()
        .map(|it| it.as_tag_tuple())
        .map(|(tag, old, new)| (tag == DiffTag::Equal, [old, new]))
        .collect()
}

type Pair = [Option<usize>; 2];

fn listed((is_paired, [old, new]): (bool, [Range<usize>; 2])) -> Vec<Pair> {
    match is_paired {
        true => old.zip(new).map(|(one, other)| [Some(one), Some(other)]).collect(),
        false => old.map(|one| [Some(one), None]).chain(new.map(|other| [None, Some(other)])).collect(),
    }
}

fn in_order(runs: &[Vec<&Command>; 2]) -> Vec<Pair> {
    let kinds = runs.each_ref().map(|run| run.iter().map(|it| kind(it)).collect::<Vec<_>>());
    let whole = runs.each_ref().map(|run| 0..run.len());
    let found = match kinds[0] == kinds[1] {
        true => vec![(true, whole)],
        // Equal results tell which of several launches of one kernel is the extra one.
        false => stretches(
            &runs.each_ref().map(|run| run.iter().map(|it| (kind(it), digests(it))).collect()),
            whole,
        ),
    };
    let by_kind =
        |(is_paired, ranges)| if is_paired { vec![(true, ranges)] } else { stretches(&kinds, ranges) };
    found.into_iter().flat_map(by_kind).flat_map(listed).collect()
}

/// The indices of each thread's commands, in the order of the threads' first.
fn by_thread(run: &[Command]) -> Vec<Vec<usize>> {
    let mut threads = FxHashMap::<u32, Vec<usize>>::default();
    run.iter()
        .enumerate()
        .for_each(|(index, command)| threads.entry(command.thread).or_default().push(index));
    let mut lists: Vec<_> = threads.into_values().collect();
    lists.sort_unstable();
    lists
}

/// Indices in each run, in order. Threads take turns by chance, so each is paired with the one that is most like it.
pub fn pairs(runs: [&[Command]; 2]) -> Vec<Pair> {
    let [mut own, mut others] = runs.map(by_thread);
    if own.len() != others.len() {
        [own, others] = runs.map(|run| vec![(0..run.len()).collect()]);
    }
    let keys = |side: usize, thread: &[usize]| {
        thread
            .iter()
            .map(|at| &runs[side][*at])
            .flat_map(|it| [(kind(it), Vec::new()), (kind(it), digests(it))])
            .collect::<FxHashSet<_>>()
    };
    let mut others: Vec<_> = others.into_iter().map(|thread| (keys(1, &thread), thread)).collect();
    let mut found = Vec::new();
    for thread in own {
        let wanted = keys(0, &thread);
        let best =
            (0..others.len()).rev().max_by_key(|at| others[*at].0.intersection(&wanted).count()).unwrap_or(0);
        let threads = [thread, others.remove(best).1];
        let mut last = 0;
        for pair in in_order(&[0, 1].map(|side| threads[side].iter().map(|at| &runs[side][*at]).collect())) {
            let pair = [0, 1].map(|side| pair[side].map(|at| threads[side][at]));
            last = pair[0].unwrap_or(last);
            found.push((last, pair));
        }
    }
    found.sort_by_key(|(place, _)| *place);
    found.into_iter().map(|(_, pair)| pair).collect()
}
