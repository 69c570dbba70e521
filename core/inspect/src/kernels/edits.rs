//! The user's changes to memory in a kernel, which the process makes again whenever the group runs again.
//!
//! gdb tells of each one. For LLDB, which does not, memory is copied at a stop and compared afterwards.

use std::ops::Range;

use clgdb_model::stepping::{Edit, Message, Standpoint};
use clgdb_model::text::byte_size;

use super::group::Group;
use crate::{Context, Result};

/// More would not fit among the directives.
const MOST_CHANGED: u64 = 64 << 10;
/// More would make each step slow.
const MOST_COPIED: u64 = 32 << 20;
/// Equal blocks are passed over whole.
const BLOCK: usize = 4096;

/// The group's memory as it was when the program stopped.
pub struct Copy {
    running: Standpoint,
    pieces: Vec<(u64, Vec<u8>)>,
}

impl Context<'_> {
    /// Gives a warning, if the change will be lost.
    pub fn on_memory_changed(&self, address: u64, size: u64) -> Result<Option<String>> {
        let Some(group) = Group::on_threads(self)? else { return Ok(None) };
        let stacks =
            group.items.iter().map(|item| item.frames_start.saturating_sub(MOST_CHANGED)..item.frames_end);
        if !stacks.chain(shared_memory(&group)?).any(|memory| memory.contains(&address)) {
            return Ok(None);
        }
        let changed = address..address + size;
        self.post_edits(&group, group.running()?, &[changed])
    }

    /// For [`Context::compare_memory`]. Gives a warning, once a launch, if some memory is too large.
    pub fn copy_memory(&self, stack_pointer: u64) -> Result<Option<String>> {
        self.remembered().kernels.copy = None;
        let Some(group) = Group::on_threads(self)? else { return Ok(None) };
        let stacks = group.items.iter().map(|item| match item.thread == group.selected_thread {
            // It may have entered or left a function since its line began.
            true if stack_pointer.abs_diff(item.frames_start) < MOST_COPIED => stack_pointer..item.frames_end,
            _ => item.frames_start..item.frames_end,
        });
        let mut all: Vec<_> = stacks.chain(shared_memory(&group)?).filter(|it| !it.is_empty()).collect();
        all.sort_by_key(length);
        let (mut pieces, mut room) = (Vec::new(), MOST_COPIED);
        for memory in &all {
            let Some(left) = room.checked_sub(length(memory)) else { break };
            pieces.push((memory.start, group.process.records(memory.start, length(memory))?));
            room = left;
        }
        let (is_whole, running) = (pieces.len() == all.len(), group.running()?);
        let kernels = &mut self.remembered().kernels;
        kernels.copy = Some(Copy { running, pieces });
        let is_news = !is_whole && kernels.too_large.replace(group.launch.clone()) != Some(group.launch);
        Ok(is_news.then(|| {
            format!(
                "this launch may write more than {}, so change its buffers with 'cl write': an expression's \
                 change may be lost at 'cl back', 'cl item' or 'cl print'",
                byte_size(MOST_COPIED)
            )
        }))
    }

    /// Tells the process what has changed since the copy, unless that is lost, for which it gives a warning.
    /// The copy is kept only if the program `stays` stopped.
    pub fn compare_memory(&self, stays: bool) -> Result<Option<String>> {
        let Some(mut copy) = self.remembered().kernels.copy.take() else { return Ok(None) };
        let Some(group) = Group::on_threads(self)? else { return Ok(None) };
        let mut changed = Vec::new();
        for (start, before) in &mut copy.pieces {
            let after = group.process.records(*start, before.len() as u64)?;
            changed.extend(differences(before, &after).iter().map(|it| *start + it.start..*start + it.end));
            *before = after;
        }
        let running = copy.running;
        self.remembered().kernels.copy = stays.then_some(copy);
        self.post_edits(&group, running, &changed)
    }

    fn post_edits(
        &self,
        group: &Group,
        running: Standpoint,
        changed: &[Range<u64>],
    ) -> Result<Option<String>> {
        const OVERHEAD: u64 = 32;
        if changed.iter().map(|it| length(it) + OVERHEAD).sum::<u64>() > MOST_CHANGED {
            return Ok(Some(
                "this change is too large to be made again at 'cl back', 'cl item' or 'cl print'".into(),
            ));
        }
        for memory in changed {
            let bytes = group.process.records(memory.start, length(memory))?;
            self.post(Message::Edit(Edit { running, address: memory.start, bytes }), group.record.handled)?;
        }
        Ok(None)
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
