//! What a scheduler asks at each probe, and the answers.

use std::ops::Range;
use std::sync::Arc;

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::stepping::{Id, StopCause};
use clgdb_runtime::findings::Bug;
use clgdb_runtime::{Fault, Worker};
use clgdb_sys::line_marker::KernelFrame;

use super::Scheduler;
use crate::expression::Scope;
use crate::item_fiber::ItemFiber;

/// Decides at each probe whether a work-item goes on or stops.
pub trait ProbeHandler {
    /// A group is about to begin. Until the debugger writes, or a work-item stops, the handler needs to hear
    /// only of these sites and of those with a breakpoint. With `None` it hears of all.
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        None
    }

    /// A work-item has come to a probe, which is not counted yet. False gives the group up.
    fn before_step(&mut self, _scheduler: &Scheduler) -> bool {
        true
    }

    fn at_probe(&mut self, at: &ProbeHit) -> ProbeAction;

    /// Whether a fault only follows from another, and so is to be passed over.
    fn is_consequence(&self, _bug: Bug, _worker: &Worker) -> bool {
        false
    }

    /// `item` is the guilty work-item, if it could be stopped.
    fn at_fault(&mut self, _fault: &Fault, _item: Option<Id>) -> Option<StopRequest> {
        None
    }

    /// The debugger may be about to stop the program.
    fn before_stop(&mut self, _scheduler: &Scheduler) {}

    /// A group that ran on threads has finished.
    fn after_shown_group(&mut self, _scheduler: &Scheduler) {}

    fn is_focus(&self, _item: Id) -> bool {
        false
    }
}

pub enum ProbeAction {
    /// Go on, past any breakpoint of the debugger's.
    Continue,
    /// Go on into the debugger's breakpoint.
    HitBreakpoint,
    Stop(Box<StopRequest>),
    /// Give the group up.
    Abandon,
}

/// A stop that the debugger is asked for.
pub struct StopRequest {
    pub cause: StopCause,
    pub breakpoints: Vec<u32>,
}

impl StopRequest {
    pub fn of(cause: StopCause) -> StopRequest {
        StopRequest { cause, breakpoints: Vec::new() }
    }
}

/// A work-item at a probe.
pub struct ProbeHit<'a> {
    pub scheduler: &'a Scheduler<'a>,
    pub fiber: &'a ItemFiber,
    /// The work-item's linear local id.
    pub index: usize,
    pub frame: &'a KernelFrame,
    pub site: usize,
    pub kind: SiteKind,
}

impl ProbeHit<'_> {
    pub fn line(&self) -> u32 {
        self.scheduler.context.library.table.sites[self.site].location.line
    }

    /// At a kernel's end: whether the debugger waits for the work-item to go further.
    pub fn is_stepped_off(&self) -> bool {
        let is_outermost = self.frame.base >= self.fiber.outermost_frame();
        // SAFETY: the function is at its probe.
        self.frame.marker.is_awaited() || (is_outermost && unsafe { self.frame.is_return_awaited() })
    }

    pub fn group_id(&self) -> Id {
        let [x, y, z, _] = self.scheduler.worker().group.id.get();
        [x, y, z]
    }
}

impl Scope for ProbeHit<'_> {
    fn variable(&self, index: usize) -> Range<usize> {
        let table = &self.scheduler.context.library.table;
        let variable = &table.functions[table.sites[self.site].function].variables[index];
        let start = match variable.object {
            Some(object) => self.scheduler.worker().objects[object].base as usize,
            // SAFETY: the function's prologue has stored an address for each of its variables.
            None => unsafe { *(self.frame.variables as *const usize).add(index) },
        };
        start..start + variable.size as usize
    }

    fn can_read(&self, bytes: &Range<usize>) -> bool {
        let (stack, constants) = (self.fiber.stack(), self.scheduler.context.library.code.constants());
        let mut objects = self.scheduler.worker().objects.iter().chain(constants);
        (stack.start <= bytes.start && bytes.end <= stack.end)
            || objects.any(|object| object.holds(bytes.start as u64, bytes.len().max(1) as u64))
    }
}
