//! The one value that holds all of clgdb's records of the process.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::names::error_name;
use clgdb_api::{Entry, Handle};
use clgdb_files::tally::Tally;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::{Finding, Kind};
use clgdb_runtime::Initialized;

use crate::config::{Config, ConfigSource};
use crate::kinds::Memory;
use crate::kinds::allocations::Allocations;
use crate::kinds::queues::Queues;
use crate::log::Log;
use crate::prototypes::Prototypes;
use crate::registry::{Mark, Object, Registry, Typed};
use crate::report::Reporter;
use crate::stack::Stack;
use crate::sync::lasting;
use crate::thread::Threads;

pub struct Process {
    pub configs: &'static ConfigSource,
    pub log: &'static Log,
    pub reporter: Reporter,
    /// The counts for the run's summary, which all its processes share.
    pub tally: Tally,
    pub registry: &'static Registry,
    pub threads: Threads,
    pub queues: Queues,
    pub allocations: Allocations,
    /// Whether SVM has been allocated since all of it last counted as written.
    pub(crate) has_new_allocation: AtomicBool,
    pub(crate) prototypes: Prototypes,
    /// Whether the application may have called an extension function that is not in the table.
    has_unknown_calls: AtomicBool,
    /// Whether it has more such functions than can be watched.
    has_unseen_calls: AtomicBool,
}

impl Process {
    /// Makes the value, and has the driver's layer ask it about objects.
    pub fn start() -> &'static Process {
        let (configs, tally) = (lasting(ConfigSource::new()), Tally::attach());
        let (log, registry) = (lasting(Log::new(configs)), lasting(Registry::new(configs)));
        let process = lasting(Process {
            configs,
            log,
            reporter: Reporter::new(log, tally),
            tally,
            registry,
            threads: Threads::new(registry),
            queues: Queues::default(),
            allocations: Allocations::default(),
            has_new_allocation: false.into(),
            prototypes: Prototypes::default(),
            has_unknown_calls: false.into(),
            has_unseen_calls: false.into(),
        });
        clgdb_driver::serve(process);
        process
    }

    #[inline]
    pub fn config(&self) -> &'static Config {
        self.configs.current()
    }

    /// Which bytes of the memory's root have been written, if that is followed.
    pub fn initialized(&self, memory: Memory) -> Option<Arc<Initialized>> {
        memory.root().state()?.initialized.clone().filter(|_| !self.has_unknown_calls())
    }

    /// The same, but for a buffer over SVM it is the allocation's. Also gives where the memory's root starts in it.
    pub fn record_under(&self, memory: Memory) -> Option<(Arc<Initialized>, usize)> {
        let (owner, start) = self.allocations.under(memory.root()).unwrap_or((memory, 0));
        Some((self.initialized(owner)?, start as usize))
    }

    /// For a command that can write any SVM without naming it.
    pub fn assume_allocations_written(&self) {
        if self.has_new_allocation.swap(false, Relaxed) {
            self.allocations.all().into_iter().for_each(|it| self.mark_written(it, 0..it.size()));
        }
    }

    /// Notes that these bytes, counted from the object's start, now hold values.
    pub fn mark_written(&self, memory: Memory, bytes: Range<u64>) {
        let Some((initialized, root_start)) = self.record_under(memory) else { return };
        let start = root_start as u64 + memory.root_offset();
        // The rows of an image may have gaps in its buffer.
        let has_gaps = memory.is_image() && memory.parent().is_some();
        initialized.mark(if has_gaps {
            start..memory.root().size()
        } else {
            start + bytes.start..start + bytes.end
        });
    }

    /// Whether the application may have called a function that makes, uses and writes objects unseen.
    #[inline]
    pub fn has_unknown_calls(&self) -> bool {
        self.has_unknown_calls.load(Relaxed)
    }

    /// For the first call of an unknown extension function.
    pub fn note_unknown_call(&self, name: &str, stack: Stack) {
        self.has_unknown_calls.store(true, Relaxed);
        let message = format!(
            "clgdb does not know {name}, which may make objects and write memory; from here on, reads of \
             unwritten buffers, unknown handles and the host memory of transfers are not checked"
        );
        self.reporter
            .submit(Finding { call: Some(name.into()), ..Finding::new(Kind::Unsupported, message) }, stack);
    }

    /// For an unknown function whose calls cannot be noticed.
    pub fn lose_sight_of(&self, name: &str, stack: Stack) {
        self.has_unseen_calls.store(true, Relaxed);
        self.note_unknown_call(name, stack);
    }

    /// An error if any kernel's arguments may have changed unseen.
    pub fn require_all_in_sight(&self) -> Result<(), Unsupported> {
        match self.has_unseen_calls.load(Relaxed) {
            true => {
                Err(Unsupported::new("the program has more unknown extension functions than clgdb can watch"))
            }
            false => Ok(()),
        }
    }

    pub fn require_whole_records(&self) -> Result<(), Unsupported> {
        match clgdb_driver::has_lost_facts() {
            true => Err(Unsupported::new("an earlier failure has left gaps in clgdb's records")),
            false => Ok(()),
        }
    }

    /// Gives up the checks and the engine, since the records on which they rely now have gaps.
    #[cold]
    pub fn give_up_checks(&self, cause: &str) {
        let is_first = clgdb_driver::note_lost_facts();
        self.configs.outdate();
        if is_first {
            let message = format!(
                "{cause}; from here on only failing calls are reported, and every launch runs on the device"
            );
            self.reporter.record_and_show(Finding::new(Kind::Unsupported, message), Stack::empty());
        }
    }

    /// Keeps an object alive after the application has released it, as a driver's command buffer does.
    pub fn hold<T: Typed>(&'static self, object: T) -> Held<T> {
        object.object().0.pin();
        object.object().mark(Mark::Recorded);
        Held { object, process: self }
    }

    /// Makes an object that the library has created count as released by the application. It goes with the result.
    pub fn take_over<T: Typed>(&'static self, object: T, stack: Stack) -> Held<T> {
        let held = self.hold(object);
        object.object().mark(Mark::Kept);
        self.threads.current().registry.disown(object.object(), stack);
        held
    }
}

/// From [`Process::hold`].
pub struct Held<T: Typed> {
    pub object: T,
    process: &'static Process,
}

impl<T: Typed> Drop for Held<T> {
    fn drop(&mut self) {
        self.process.threads.current().registry.unpin(self.object.object());
    }
}

impl clgdb_driver::Client for Process {
    fn platform_of(&self, object: Handle) -> Option<Handle> {
        let object: Object = self.registry.find(object).filter(|object| object.is_alive())?;
        Some(object.platform()?.handle())
    }

    fn on_failure(&self, entry: Entry, code: i32, loses_facts: bool) {
        let failure = format!("the driver failed clgdb's own {entry} with {}", error_name(code));
        if loses_facts {
            self.give_up_checks(&failure);
        } else if !clgdb_driver::has_lost_facts() {
            self.log.warn_once(entry.name(), &format!("{failure}, so a check may have been left out"));
        }
    }
}
