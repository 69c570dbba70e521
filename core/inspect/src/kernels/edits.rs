//! The user's changes to memory in a kernel, which the process makes again whenever the group runs again.
//!
//! gdb tells of each assignment. For a call of a function, and for LLDB, memory is copied and compared afterwards.

use std::ops::Range;

use clgdb_model::stepping::{Edit, ItemPosition, SteppingMessage};
use clgdb_model::text::byte_size;

use super::group::Group;
use crate::stepping_memo::{MemorySnapshot, Region};
use crate::{Context, Result};

/// More changed bytes would not fit in the message to the process.
const MOST_CHANGED: u64 = 64 << 10;
/// A larger snapshot would make each step slow.
const MOST_COPIED_AT_STOP: u64 = 32 << 20;
const MOST_COPIED_FOR_CHANGE: u64 = 1 << 30;
/// Equal blocks are passed over whole.
const BLOCK: usize = 4096;
const WORD: u64 = 8;

impl Context<'_> {
    pub(super) fn forget_last_stop(&self) {
        let memo = &mut self.remembered().stepping;
        (memo.memory, memo.registers) = (None, None);
    }

    pub fn on_memory_changed(&self, address: u64, size: u64) -> Result<()> {
        let Some(group) = Group::on_threads(self)? else { return Ok(()) };
        let stacks =
            group.items.iter().map(|item| item.frames_start.saturating_sub(MOST_CHANGED)..item.frames_end);
        if !stacks.chain(shared_memory(&group)?).any(|memory| memory.contains(&address)) {
            return Ok(());
        }
        let changed = address..address + size;
        self.post_edits(&group, group.running()?, &[changed])
    }

    /// Adds to the copy for [`Context::compare_memory`]. Large buffers are copied only if a change `is_likely`.
    pub fn copy_memory(&self, is_likely: bool) -> Result<()> {
        let Some(group) = Group::on_threads(self)?.filter(|group| !group.launch.shares_memory) else {
            return Ok(());
        };
        let stacks = group.items.iter().filter(|item| item.thread != 0).map(|item| {
            match self.stack_pointer_at_stop(item.thread) {
                // It may have entered or left a function since its line began.
                Some(top) if top.abs_diff(item.frames_start) < MOST_COPIED_AT_STOP => {
                    (top..item.frames_end, true)
                }
                _ => (item.frames_start..item.frames_end, true),
            }
        });
        let mut all: Vec<_> = stacks.chain(shared_memory(&group)?.map(|memory| (memory, false))).collect();
        all.retain(|(memory, _)| !memory.is_empty());
        all.sort_by_key(|(memory, _)| length(memory));
        let Some(running) = self.position_at_stop() else { return Ok(()) };
        let earlier = self.remembered().stepping.memory.take();
        let mut copy = earlier.unwrap_or(MemorySnapshot { running, regions: Vec::new() });
        let mut room = if is_likely { MOST_COPIED_FOR_CHANGE } else { MOST_COPIED_AT_STOP };
        for (index, (memory, is_stack)) in all.into_iter().enumerate() {
            let Some(left) = room.checked_sub(length(&memory)) else {
                if is_likely {
                    let most = byte_size(MOST_COPIED_FOR_CHANGE);
                    self.mark_unrepeatable(
                        &group,
                        &format!("what an expression may have changed in more than {most}"),
                    );
                }
                break;
            };
            if index >= copy.regions.len() {
                let bytes = group.process.records(memory.start, length(&memory))?;
                copy.regions.push(Region { start: memory.start, bytes, is_stack });
            }
            room = left;
        }
        self.remembered().stepping.memory = Some(copy);
        Ok(())
    }

    /// Tells the process what has changed since the copy, which is kept only if the program `stays` stopped.
    pub fn compare_memory(&self, stays: bool) -> Result<()> {
        let Some(mut copy) = self.remembered().stepping.memory.take() else { return Ok(()) };
        let Some(group) = Group::on_threads(self)? else { return Ok(()) };
        let mut changed = Vec::new();
        for Region { start, bytes, is_stack } in &mut copy.regions {
            let (after, unit) =
                (group.process.records(*start, bytes.len() as u64)?, if *is_stack { WORD } else { 1 });
            let whole = |run: Range<u64>| {
                (*start + run.start) / unit * unit..(*start + run.end).next_multiple_of(unit)
            };
            changed.extend(differences(bytes, &after).into_iter().map(whole));
            *bytes = after;
        }
        let running = copy.running;
        self.remembered().stepping.memory = stays.then_some(copy);
        self.post_edits(&group, running, &changed)
    }

    fn post_edits(&self, group: &Group, running: ItemPosition, changed: &[Range<u64>]) -> Result<()> {
        const OVERHEAD: u64 = 32;
        if changed.iter().map(|it| length(it) + OVERHEAD).sum::<u64>() > MOST_CHANGED {
            self.mark_unrepeatable(group, "so large a change to memory");
            return Ok(());
        }
        for memory in changed {
            let bytes = group.process.records(memory.start, length(memory))?;
            self.post(
                SteppingMessage::Edit(Edit { running, address: memory.start, bytes }),
                group.record.handled,
            )?;
        }
        Ok(())
    }
}

fn shared_memory(group: &Group) -> Result<impl Iterator<Item = Range<u64>> + use<>> {
    let ends: Vec<[u64; 2]> = group.process.records(group.record.memory, group.record.memory_count)?;
    Ok(ends.into_iter().map(|[start, end]| start..end))
}

fn length(memory: &Range<u64>) -> u64 {
    memory.end - memory.start
}

/// The runs of bytes that differ.
fn differences(before: &[u8], after: &[u8]) -> Vec<Range<u64>> {
    let blocks = before.chunks(BLOCK).zip(after.chunks(BLOCK)).zip((0..).step_by(BLOCK));
    let bytes = blocks.filter(|((a, b), _)| a != b).flat_map(|((a, b), start)| a.iter().zip(b).zip(start..));
    let mut runs: Vec<Range<u64>> = Vec::new();
    for (_, at) in bytes.filter(|((a, b), _)| a != b) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_bytes_are_gathered_into_runs_across_blocks() {
        let before = vec![0; 3 * BLOCK];
        let mut after = before.clone();
        after[2] = 1;
        after[BLOCK - 1..=BLOCK].fill(7);
        assert_eq!(differences(&before, &after), [2..3, BLOCK as u64 - 1..BLOCK as u64 + 1]);
    }
}
