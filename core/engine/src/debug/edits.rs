//! What the user has changed by hand, to be changed again whenever a group is run again.

use std::cell::RefCell;
use std::ops::Range;

use clgdb_model::stepping::Id;

use super::lane::Lane;
use super::stage::Stage;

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

impl Target {
    /// `None` for memory that no kernel writes, where a change lasts by itself.
    fn at(bytes: Range<usize>, stage: &Stage) -> Option<Target> {
        let holds = |whole: Range<usize>| whole.start <= bytes.start && bytes.end <= whole.end;
        let (worker, local) = (stage.worker(), stage.worker().local_memory.address());
        let mut written = worker.run.places.all.iter().filter(|place| place.may_be_written);
        if let Some(lane) = stage.lanes().iter().position(|lane| holds(lane.stack())) {
            Some(Target::Private { lane, depth: stage.lanes()[lane].stack().end - bytes.start })
        } else if holds(local..local + worker.local_memory.size()) {
            Some(Target::Local(bytes.start - local))
        } else {
            written.any(|place| place.addresses().is_some_and(holds)).then_some(Target::Global(bytes.start))
        }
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
    pub fn add(&self, stage: &Stage, item: Id, address: usize, bytes: &[u8]) {
        if let (Some(lane), Some(target)) =
            (stage.lane_of(item), Target::at(address..address + bytes.len(), stage))
        {
            self.0.borrow_mut().push(Edit { item, step: lane.steps().max(1), target, bytes: bytes.into() });
        }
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
