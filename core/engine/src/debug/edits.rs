//! What the user has changed by hand, to be changed again whenever a group is run again.

use std::cell::RefCell;
use std::ops::Range;

use clgdb_model::stepping::{self, Id};

use super::lane::Lane;
use super::stage::Stage;
use super::travel::Position;
use crate::runtime::Run;

/// A group that runs again may have its private and local memory elsewhere.
#[derive(Clone, Copy)]
enum Target {
    /// So far below the top of this lane's stack.
    Private {
        lane: usize,
        depth: usize,
    },
    /// So far into the group's local memory.
    Local(usize),
    Global(usize),
}

/// The global memory that a launch may write.
pub fn written_memory<'a>(run: &'a Run) -> impl Iterator<Item = Range<usize>> + 'a {
    run.places.all.iter().filter(|place| place.uses.writes).filter_map(|place| place.addresses())
}

/// The same as [`shared_memory`], but with each local array by itself, so that the debugger knows its length.
pub fn shared_places<'a>(stage: &'a Stage) -> impl Iterator<Item = Range<usize>> + 'a {
    let (run, base) = (stage.worker().run, stage.worker().local_memory.address());
    run.places.all.iter().filter_map(move |place| place.local_addresses(base)).chain(written_memory(run))
}

/// All that a group may write beyond its stacks. Its local memory comes first.
fn shared_memory<'a>(stage: &'a Stage) -> impl Iterator<Item = Range<usize>> + 'a {
    let local = &stage.worker().local_memory;
    std::iter::once(local.address()..local.address() + local.size()).chain(written_memory(stage.worker().run))
}

impl Target {
    /// `None` for memory that no kernel writes, where a change lasts by itself.
    fn at(bytes: Range<usize>, stage: &Stage) -> Option<Target> {
        let holds = |whole: Range<usize>| whole.start <= bytes.start && bytes.end <= whole.end;
        if let Some(lane) = stage.lanes().iter().position(|lane| holds(lane.stack())) {
            return Some(Target::Private { lane, depth: stage.lanes()[lane].stack().end - bytes.start });
        }
        Some(match shared_memory(stage).position(holds)? {
            0 => Target::Local(bytes.start - stage.worker().local_memory.address()),
            _ => Target::Global(bytes.start),
        })
    }

    fn address(self, stage: &Stage) -> usize {
        match self {
            Target::Private { lane, depth } => stage.lanes()[lane].stack().end - depth,
            Target::Local(offset) => stage.worker().local_memory.address() + offset,
            Target::Global(address) => address,
        }
    }
}

struct Edit {
    item: Id,
    step: u64,
    target: Target,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Edits(RefCell<Vec<Edit>>);

impl Edits {
    /// A change belongs to the step of the work-item that runs, unless it is to another's own variable.
    pub fn add(&self, stage: &Stage, stepping::Edit { running, address, bytes }: &stepping::Edit) {
        let start = *address as usize;
        let Some(target) = Target::at(start..start + bytes.len(), stage) else { return };
        let (item, step, bytes) = match (target, Position::of(running, stage)) {
            (Target::Private { lane, .. }, _) if stage.lanes()[lane].id() != running.item => {
                (stage.lanes()[lane].id(), stage.lanes()[lane].steps().max(1), bytes.clone())
            }
            // Only the start of a line can be found again, so this is for the next one, with its value there.
            (_, Some(Position { item, is_mid_line: true, .. })) => {
                // SAFETY: the target is inside the group's memory, and no work-item runs now.
                let present = unsafe { std::slice::from_raw_parts(start as *const u8, bytes.len()) };
                (item, stage.lane_of(item).map_or(0, Lane::steps) + 1, present.into())
            }
            (_, Some(Position { item, step, .. })) => (item, step, bytes.clone()),
            (_, None) => return,
        };
        self.0.borrow_mut().push(Edit { item, step, target, bytes });
    }

    /// The user has gone back to before the later ones.
    pub fn forget_after(&self, item: Id, step: u64) {
        self.0.borrow_mut().retain(|edit| edit.item != item || edit.step <= step);
    }

    pub fn any(&self, is_wanted: impl Fn(Id) -> bool) -> bool {
        self.0.borrow().iter().any(|edit| is_wanted(edit.item))
    }

    /// Makes the changes that belong to the step that `lane` has just come to.
    pub fn apply(&self, stage: &Stage, lane: &Lane) {
        for edit in self.0.borrow().iter().filter(|edit| (edit.item, edit.step) == (lane.id(), lane.steps()))
        {
            let address = edit.target.address(stage) as *mut u8;
            // SAFETY: the target was inside the same piece of the group's memory when it was recorded.
            unsafe { address.copy_from(edit.bytes.as_ptr(), edit.bytes.len()) };
        }
    }
}
