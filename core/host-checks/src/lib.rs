//! The checks of the application's OpenCL calls, a module for each.

mod acquire;
mod allowance;
mod api_error;
mod arguments;
mod blindness;
mod build_error;
mod command_race;
mod deadlock;
mod fingerprint;
mod handles;
mod host_pointer;
mod leak;
mod mapping;
mod overrun;
mod threads;

pub use api_error::explain as explain_failure;
use clgdb_api::Entry;
use clgdb_objects::kinds::queue::Pending;
use clgdb_objects::memory_access::OpenMaps;
use clgdb_objects::tracking::{Observer, Tracker};
use clgdb_objects::{Call, Memory, Object, Program, Stack, Stage, lasting};
pub use handles::examine as examine_handles;

/// What the checks remember from one call to the next.
pub struct HostChecks {
    tracker: &'static Tracker,
    blindness: &'static blindness::Blindness,
    coarse_svm: mapping::coarse_svm::CoarseSvm,
    commands: command_race::Commands,
    storages: host_pointer::storage::Storages,
    deadlocks: deadlock::Deadlocks,
    inspections: overrun::Inspections,
    maps: mapping::Maps,
    shared_objects: acquire::SharedObjects,
    threads: threads::Threads,
    transfers: host_pointer::Transfers,
}

impl HostChecks {
    /// Call this before a driver is loaded. `conclude` writes the last words of a process that a check must end.
    pub fn new(tracker: &'static Tracker, conclude: fn()) -> HostChecks {
        let process = tracker.process;
        let (allowance, blindness) =
            (lasting(allowance::Allowance::default()), lasting(blindness::Blindness::new(process)));
        HostChecks {
            tracker,
            blindness,
            coarse_svm: Default::default(),
            storages: Default::default(),
            commands: command_race::Commands::new(process, blindness),
            deadlocks: deadlock::Deadlocks::new(process, conclude),
            inspections: overrun::Inspections::default(),
            maps: mapping::Maps::new(process, allowance, blindness),
            shared_objects: acquire::SharedObjects::default(),
            threads: threads::Threads::default(),
            transfers: host_pointer::Transfers::new(process, allowance, blindness),
        }
    }

    pub fn stages(&'static self) -> Vec<Stage> {
        let mut stages = vec![
            handles::nested::stage(),
            handles::launch::stage(),
            handles::svm::stage(),
            arguments::stage(),
            arguments::launch::stage(),
            api_error::local_memory_stage(),
            api_error::allocation_stage(),
            leak::stage(),
            blindness::stage(self.blindness),
            acquire::handover_stage(&self.shared_objects),
            acquire::use_stage(&self.shared_objects),
            // It must see the application's own pointer of an unmap, which the mapping check replaces.
            host_pointer::stage(&self.transfers),
        ];
        stages.extend(self.commands.stages());
        stages.extend(self.coarse_svm.stages());
        stages.extend(self.storages.stages(self.blindness));
        stages.extend(self.threads.stages());
        stages.extend(self.deadlocks.stages());
        stages.extend(self.maps.stages());
        stages.extend(overrun::stages(self.tracker, &self.inspections));
        stages
    }

    pub fn maps(&self) -> &dyn OpenMaps {
        &self.maps
    }

    /// The drivers have shut down by now.
    pub fn at_exit(&self, status: i32) {
        self.commands.at_exit();
        self.maps.at_exit(status);
        leak::at_exit(self.tracker.process, status);
    }
}

impl Observer for HostChecks {
    fn on_extra_release(&self, call: &mut Call, object: Object) {
        handles::refuse_release(call, object);
    }

    fn on_last_release(&self, call: &mut Call, memory: Memory) {
        if memory.is_mapped() {
            self.maps.on_last_release(call, memory);
        }
        if memory.is_shared_with_graphics() {
            acquire::on_last_release(&self.shared_objects, call, memory);
        }
    }

    fn on_event_status(&self, event: Object, status: i32) {
        self.commands.learn_status(event.id(), status);
    }

    fn around_callback(&self, callback: &dyn Fn()) {
        self.transfers.before_callback();
        self.storages.forget_commands();
        self.deadlocks.during_callback(callback);
    }

    fn on_late_build_failure(&self, program: Program, entry: Entry, stack: Stack) {
        build_error::report_late(self.tracker.process, program, entry, stack);
    }

    fn on_failed_command(&self, call: &mut Call, command: &Pending, status: i32, was_cancelled: bool) {
        api_error::explain_failed_command(call, command, status, was_cancelled);
    }
}
