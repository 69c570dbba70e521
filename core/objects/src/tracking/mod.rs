//! The stages that keep the records of objects and commands up to date.

mod binaries;
mod building;
mod contents;
mod creation;
pub mod devices;
mod enqueue;
mod invalidating_maps;
mod kernels;
mod lifetime;
mod memory;
pub mod pools;
pub mod properties;
mod python_lines;
mod retirement;
mod shortcut;
mod svm;
mod waits;

use std::sync::OnceLock;

pub use building::linked_parts;
use clgdb_api::Entry;

use crate::call::{Call, Stage};
use crate::commands::stand_in;
use crate::kinds::queue::Pending;
use crate::kinds::{Memory, Program};
use crate::process::Process;
use crate::registry::Object;
use crate::stack::Stack;

/// A layer above, which is told of what only the tracker can notice.
#[allow(unused_variables)]
pub trait Observer: Sync {
    /// The application releases an object to which it has no reference left.
    fn on_extra_release(&self, call: &mut Call, object: Object) {}

    /// It gives up its last reference to memory that has been mapped, or that is shared with graphics.
    fn on_last_release(&self, call: &mut Call, memory: Memory) {}

    /// The driver lacks memory for one of the application's calls. Tells whether some has been freed.
    fn on_shortage(&self) -> bool {
        false
    }

    /// One of the application's callbacks is about to be told an event's status.
    fn on_event_status(&self, event: Object, status: i32) {}

    /// A driver calls one of the application's event callbacks, which this must run once.
    fn around_callback(&self, callback: &dyn Fn()) {
        callback();
    }

    /// A build has failed after its call returned success.
    fn on_late_build_failure(&self, program: Program, entry: Entry, stack: Stack) {}

    /// `call` has found that the driver failed or cancelled a command.
    fn on_failed_command(&self, call: &mut Call, command: &Pending, status: i32, was_cancelled: bool) {}

    /// Follows each run of commands that were found to have failed.
    fn after_failed_commands(&self) {}
}

pub struct Tracker {
    pub process: &'static Process,
    contents: contents::Contents,
    invalidating_maps: invalidating_maps::InvalidatingMaps,
    observers: OnceLock<Vec<&'static dyn Observer>>,
}

impl Tracker {
    pub fn new(process: &'static Process) -> Tracker {
        let (contents, invalidating_maps, observers) = Default::default();
        Tracker { process, contents, invalidating_maps, observers }
    }

    /// Names the observers, once.
    pub fn report_to(&self, observers: Vec<&'static dyn Observer>) {
        _ = self.observers.set(observers);
    }

    fn observers(&self) -> &[&'static dyn Observer] {
        self.observers.get().map_or(&[], Vec::as_slice)
    }

    pub fn stages(&'static self) -> Vec<Stage> {
        let mut stages = vec![
            python_lines::stage(),
            svm::stage(),
            pools::maps_stage(),
            self.building_stage(),
            building::specialising_stage(),
            binaries::stage(),
            self.enqueue_stage(),
            self.wait_stage(),
            self.contents_stage(),
            self.invalidating_maps.stage(),
            stand_in::stage(),
        ];
        stages.extend(
            self.lifetime_stages().into_iter().chain(self.creation_stages()).chain(kernels::stages()),
        );
        stages
    }
}
