//! Finds the bytes that the host leaves unwritten in a map with `CL_MAP_WRITE_INVALIDATE_REGION`.
//!
//! Such a map has no defined contents, so clgdb may fill it with a pattern. The words that still hold the pattern
//! at the unmap were not written. They get their old contents back, as a faulty program may count on.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Word};
use clgdb_model::finding::Kind;
use opencl_sys::CL_MAP_WRITE_INVALIDATE_REGION;
use parking_lot::Mutex;

use crate::call::{Call, Phase, Stage};
use crate::commands::footprint;
use crate::kinds::Memory;
use crate::registry::{Typed, Weak};
use clgdb_model::rectangle::overlap;

/// Mapped memory can be slow to read. Of a larger map the end is watched, which a short write leaves out.
const MOST_BYTES: usize = 1 << 20;
const MOST_MAPS: usize = 16;
const WORD: usize = 4;
/// In words. Most structs' sizes divide it, so it leads from a field to the same field.
const FIELD_DISTANCE: usize = 120;

#[derive(Default)]
pub(super) struct InvalidatingMaps(Mutex<Vec<Map>>);

struct Map {
    root: Weak<Memory>,
    /// The address that the application was given, and its offset in the root.
    pointer: usize,
    offset: u64,
    watched: Range<usize>,
    old_words: Vec<u32>,
}

fn pattern(address: usize) -> u32 {
    ((address as u64 ^ 0x5eed_c1bd_5eed_c1bd).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// Which words are unwritten, given those that hold the pattern. Among millions of words of data one does so by
/// chance, so a word needs a second witness: the same field of another struct, or a neighbour in the same gap.
/// Only a few words are believed without one: those at the end, and those of a short map with several matches.
fn unwritten_words(matches: &[bool]) -> impl Iterator<Item = usize> {
    let is_match = |index: usize| matches.get(index) == Some(&true);
    let end = matches.iter().rposition(|is_match| !is_match).map_or(0, |last_written| last_written + 1);
    let is_short = matches.len() < 2 * FIELD_DISTANCE && matches.iter().filter(|it| **it).count() > 1;
    let is_field =
        move |index: usize| is_match(index + FIELD_DISTANCE) || is_match(index.wrapping_sub(FIELD_DISTANCE));
    let is_gap = move |index: usize| is_match(index ^ 1) && !is_field(index ^ 1);
    (0..matches.len()).filter(move |&index| {
        matches[index] && (index >= end || is_short || is_field(index) || is_gap(index))
    })
}

/// # Safety
/// The addresses must be mapped for writing while the result is used, and aligned to words.
unsafe fn words<'a>(addresses: &Range<usize>) -> impl Iterator<Item = (usize, &'a AtomicU32)> {
    // SAFETY: the caller's promise.
    addresses.clone().step_by(WORD).map(|at| (at, unsafe { AtomicU32::from_ptr(at as *mut u32) }))
}

impl Map {
    /// Takes the pattern out again. Gives the bytes of the root that still held it.
    ///
    /// # Safety
    /// The memory must still be mapped.
    unsafe fn restore(&self) -> Vec<Range<u64>> {
        let mut unwritten: Vec<Range<u64>> = Vec::new();
        // SAFETY: the caller's promise.
        let words: Vec<_> = unsafe { words(&self.watched) }.collect();
        let matches: Vec<_> = words.iter().map(|(at, word)| word.load(Relaxed) == pattern(*at)).collect();
        for index in unwritten_words(&matches) {
            let (at, word) = words[index];
            // Another thread may be writing the map.
            if word.compare_exchange(pattern(at), self.old_words[index], Relaxed, Relaxed).is_ok() {
                let start = self.offset + (at - self.pointer) as u64;
                match unwritten.last_mut() {
                    Some(last) if last.end == start => last.end += WORD as u64,
                    _ => unwritten.push(start..start + WORD as u64),
                }
            }
        }
        unwritten
    }
}

impl InvalidatingMaps {
    /// It comes before the stages that guard unmapped SVM against the host.
    pub(super) fn stage(&'static self) -> Stage {
        let watches = |entry: Entry, config: &crate::config::Config| {
            let verbs = ["Map", "Unmap", "Read", "Write", "Memcpy"];
            config.checks(Kind::Uninitialized) && verbs.iter().any(|verb| entry.name().contains(verb))
        };
        Stage::new(Phase::Disguise, watches, |call| match *call.args() {
            Args::clEnqueueMapBuffer { map_flags: flags, .. } | Args::clEnqueueSVMMap { flags, .. } => {
                if flags as u64 == CL_MAP_WRITE_INVALIDATE_REGION && call.is_blocking() && call.succeeds() {
                    self.fill(call);
                }
            }
            Args::clEnqueueUnmapMemObject { mapped_ptr, .. } => self.unmap(call, mapped_ptr.word()),
            Args::clEnqueueSVMUnmap { svm_ptr, .. } => self.unmap(call, svm_ptr.word()),
            _ => self.give_up_for_transfer(call),
        })
    }

    fn fill(&self, call: &Call) {
        let [mapped] = footprint::in_objects(call)[..] else { return };
        let (pointer, bytes) = (call.word("svm_ptr").unwrap_or(call.result()), mapped.bytes.span());
        let end = (pointer + bytes.len()) / WORD * WORD;
        let watched = pointer.max(end.saturating_sub(MOST_BYTES)).next_multiple_of(WORD)..end;
        let mut maps = self.0.lock();
        maps.retain(|map| map.root.alive().is_some());
        if call.process.initialized(mapped.root).is_none()
            || maps.len() == MOST_MAPS
            || maps.iter().any(|map| overlap(&map.watched, &watched))
        {
            return;
        }
        let replace = |(at, word): (usize, &AtomicU32)| {
            let old = word.load(Relaxed);
            word.store(pattern(at), Relaxed);
            old
        };
        // SAFETY: the map has just been made, and the application has not seen it yet.
        let old_words = unsafe { words(&watched) }.map(replace).collect();
        maps.push(Map { root: mapped.root.weak(), pointer, offset: bytes.start as u64, watched, old_words });
    }

    fn unmap(&self, call: &mut Call, pointer: usize) {
        let Some((map, root)) = self.take(|map| map.pointer == pointer).pop() else { return };
        // SAFETY: the object lives, and this is its map's first unmap.
        let unwritten = unsafe { map.restore() };
        // Until a user event is set or a native kernel has run, the host may still write.
        if !call.process.queues.may_wait_for_host() && call.succeeds() {
            let known = call.process.initialized(root);
            known
                .iter()
                .filter(|_| !unwritten.is_empty() && call.may_wait())
                .for_each(|known| known.recall_patiently());
            known.inspect(|known| unwritten.into_iter().for_each(|bytes| known.unmark(bytes)));
        }
    }

    /// The map serves as a transfer's host memory, which the driver reads or writes at a time of its own.
    fn give_up_for_transfer(&self, call: &Call) {
        if self.0.lock().is_empty() {
            return;
        }
        let host = footprint::on_host(call);
        for bytes in [host.source, host.destination].into_iter().flatten() {
            for (map, _) in self.take(|map| overlap(&map.watched, &bytes.span())) {
                // SAFETY: the object lives, and has not been unmapped.
                unsafe { map.restore() };
            }
        }
    }

    /// Leaves out the maps of objects that are gone.
    fn take(&self, test: impl Fn(&Map) -> bool) -> Vec<(Map, Memory)> {
        let with_root = |map: Map| map.root.alive().map(|root| (map, root));
        self.0.lock().extract_if(.., |map| test(map)).filter_map(with_root).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn believed(length: usize, is_match: impl Fn(usize) -> bool) -> Vec<usize> {
        unwritten_words(&(0..length).map(is_match).collect::<Vec<_>>()).collect()
    }

    #[test]
    fn a_lone_match_is_data_unless_it_ends_the_map() {
        assert_eq!(believed(1000, |index| index == 500).len(), 0);
        assert_eq!(believed(1000, |index| index == 999), [999]);
    }

    #[test]
    fn a_match_among_unwritten_fields_is_data() {
        let fourth_lanes: Vec<_> = (3..1000).step_by(4).collect();
        assert_eq!(believed(1000, |index| index % 4 == 3 || index == 502), fourth_lanes);
    }
}
