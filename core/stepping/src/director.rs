//! What a stage asks at each probe, and the answers.

use std::ops::Range;
use std::sync::Arc;

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::stepping::{Cause, Id};
use clgdb_runtime::findings::Bug;
use clgdb_runtime::{Fault, Worker};

use super::lane::Lane;
use super::marker::Pose;
use super::stage::Stage;

pub trait Director {
    /// A group is about to begin. Until the debugger writes, or one of them stops, the director needs to hear
    /// only of these sites and of those with a breakpoint. With `None` it hears of all.
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        None
    }

    /// A work-item has come to a probe, which is not counted yet. False gives the group up.
    fn before_step(&mut self, _stage: &Stage) -> bool {
        true
    }

    fn at_probe(&mut self, at: &At) -> Cue;

    /// Whether a fault is to be passed over, since it only follows from another.
    fn excuses(&self, _bug: Bug, _worker: &Worker) -> bool {
        false
    }

    /// `item` is the guilty work-item, if it could be stopped.
    fn at_fault(&mut self, _fault: &Fault, _item: Option<Id>) -> Option<Halt> {
        None
    }

    /// The debugger may be about to stop the program.
    fn before_stop(&mut self, _stage: &Stage) {}

    /// A group that ran on threads has finished.
    fn after_shown_group(&mut self, _stage: &Stage) {}

    fn is_focus(&self, _item: Id) -> bool {
        false
    }
}

pub enum Cue {
    /// Go on, past any breakpoint of the debugger's.
    Pass,
    /// Go on into the debugger's breakpoint.
    Expose,
    Stop(Box<Halt>),
    Abandon,
}

/// A stop that the debugger is asked for.
pub struct Halt {
    pub cause: Cause,
    pub breakpoints: Vec<u32>,
}

impl Halt {
    pub fn of(cause: Cause) -> Halt {
        Halt { cause, breakpoints: Vec::new() }
    }
}

/// A work-item at a probe.
pub struct At<'a> {
    pub stage: &'a Stage<'a>,
    pub lane: &'a Lane,
    /// The lane's.
    pub index: usize,
    pub pose: &'a Pose,
    pub site: usize,
    pub kind: SiteKind,
}

impl At<'_> {
    pub fn line(&self) -> u32 {
        self.stage.setting.library.table.sites[self.site].location.line
    }

    /// At a kernel's end: whether the debugger waits for the work-item to go further.
    pub fn is_stepped_off(&self) -> bool {
        let is_outermost = self.pose.frame >= self.lane.outermost_frame();
        // SAFETY: the function is at its probe.
        self.pose.marker.is_awaited() || (is_outermost && unsafe { self.pose.is_return_awaited() })
    }

    pub fn group_id(&self) -> Id {
        let [x, y, z, _] = self.stage.worker().group.id.get();
        [x, y, z]
    }

    /// The bytes of one of the variables of the function at hand.
    pub fn variable(&self, index: usize) -> Range<usize> {
        let table = &self.stage.setting.library.table;
        let variable = &table.functions[table.sites[self.site].function].variables[index];
        let start = match variable.object {
            Some(object) => self.stage.worker().objects[object].base as usize,
            // SAFETY: the function's prologue has stored an address for each of its variables.
            None => unsafe { *(self.pose.variables as *const usize).add(index) },
        };
        start..start + variable.size as usize
    }
}
