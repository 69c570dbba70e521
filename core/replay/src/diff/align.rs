//! Pairs the commands of two runs, of which each may have some that the other lacks.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use clgdb_capture::recording::Command;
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

/// Indices in each run, in order.
pub fn pairs(runs: [&[Command]; 2]) -> Vec<[Option<usize>; 2]> {
    let kinds = runs.map(|run| run.iter().map(kind).collect::<Vec<_>>());
    let whole = runs.map(|run| 0..run.len());
    let found = match kinds[0] == kinds[1] {
        true => vec![(true, whole)],
        // Equal results tell which of several launches of one kernel is the extra one.
        false => stretches(&runs.map(|run| run.iter().map(|it| (kind(it), digests(it))).collect()), whole),
    };
    let by_kind =
        |(is_paired, ranges)| if is_paired { vec![(true, ranges)] } else { stretches(&kinds, ranges) };
    let listed = |(is_paired, [old, new]): (bool, [Range<usize>; 2])| -> Vec<_> {
        match is_paired {
            true => old.zip(new).map(|(one, other)| [Some(one), Some(other)]).collect(),
            false => old.map(|one| [Some(one), None]).chain(new.map(|other| [None, Some(other)])).collect(),
        }
    };
    found.into_iter().flat_map(by_kind).flat_map(listed).collect()
}
