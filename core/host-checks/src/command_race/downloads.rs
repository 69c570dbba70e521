//! Finds the host's own use of a download that it has not waited for.
//!
//! The call waits for the download, and then closes the whole pages of its destination. They open again before
//! the next command, and before any call or callback that could tell the program of the download's end.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use clgdb_api::{Args, Entry};
use clgdb_model::finding::Kind;
use clgdb_objects::commands::{footprint, ledger};
use clgdb_objects::rectangle::overlap;
use clgdb_objects::{Call, Memory, Phase, Process, Stack, Stage};
use clgdb_sys::faults::Fault;
use clgdb_sys::pages::PAGE;
use clgdb_sys::unwind::Return;
use clgdb_sys::{heap, memory, thread};
use opencl_sys as cl;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::report;
use crate::blindness::Blindness;
use crate::faults::{self, ClosedPages, Guard, Verdict};

/// The wait keeps the host from working beside the device, so each call site gets only this many.
const FIRST_VISITS: u32 = 4;
/// An earlier command may wait for this thread in a way that clgdb does not know.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Downloads {
    process: &'static Process,
    blindness: &'static Blindness,
    is_any_closed: AtomicBool,
    closed: Mutex<Option<Download>>,
    visits: Mutex<FxHashMap<Stack, u32>>,
}

struct Download {
    pages: ClosedPages,
    start: usize,
    entry: Entry,
    stack: Stack,
}

impl Downloads {
    pub fn new(process: &'static Process, blindness: &'static Blindness) -> Downloads {
        let (is_any_closed, closed, visits) = Default::default();
        Downloads { process, blindness, is_any_closed, closed, visits }
    }

    pub fn stages(&'static self) -> [Stage; 2] {
        let opening = Stage::new(
            Phase::Validate,
            |entry, _| {
                let starts = ["clEnqueue", "clCreateBuffer", "clCreateImage"];
                starts.iter().any(|start| entry.name().starts_with(start))
                    || entry.name().ends_with("DestructorCallback")
                    || ledger::may_reveal(entry)
            },
            |_| self.open(),
        );
        let closing = Stage::new(
            Phase::Follow,
            // A debugger would stop for the fault first, and the program's memory is the user's to look at.
            |entry, config| {
                entry.name().starts_with("clEnqueueRead")
                    && config.checks(Kind::CommandRace)
                    && !config.has_debugger()
            },
            |call| _ = call.is_non_blocking().then(|| self.close(call)),
        );
        [opening.unless_plain(), closing]
    }

    #[inline]
    pub fn open(&self) {
        if self.is_any_closed.load(Acquire) {
            self.replace(|| None);
        }
    }

    /// The old pages open before the new ones close, since they may be the same.
    #[cold]
    fn replace(&self, new: impl FnOnce() -> Option<Download>) {
        let mut closed = self.closed.lock();
        *closed = None;
        *closed = new();
        self.is_any_closed.store(closed.is_some(), Release);
    }

    fn close(&'static self, call: &mut Call) -> Option<()> {
        let span = footprint::on_host(call).destination.filter(|it| it.joined().row_count() == 1)?.span();
        // The `host-pointer` check reads the first byte and the last.
        let pages = span.start.checked_add(1)?.checked_next_multiple_of(PAGE)?
            ..span.end.checked_sub(1)? / PAGE * PAGE;
        (!pages.is_empty() && call.may_wait() && self.is_early_visit(call.stack) && self.may_close(&span))
            .then_some(())?;
        let (event, queue) = (ledger::proceed_for_event(call)?, call.queue()?.handle());
        clgdb_driver::run(Args::clFlush { queue }).ok()?;
        clgdb_driver::wait_at_most(event.handle(), PATIENCE).filter(|status| *status == cl::CL_COMPLETE)?;
        faults::install(Guard::Download, |fault, callers| self.judge(fault, callers)).then_some(())?;
        // SAFETY: the pages are the program's, which may not use them before one of the calls that open them.
        let pages = || unsafe { ClosedPages::new(pages) };
        self.replace(|| {
            Some(Download { pages: pages()?, start: span.start, entry: call.entry(), stack: call.stack })
        });
        Some(())
    }

    fn is_early_visit(&self, place: Stack) -> bool {
        let mut visits = self.visits.lock();
        let count = visits.entry(place).or_default();
        *count = count.saturating_add(1);
        *count <= FIRST_VISITS
    }

    /// Not if the driver, a signal handler or a memory checker may use the memory.
    fn may_close(&self, span: &Range<usize>) -> bool {
        let stores_there = |object: Memory| object.host_span().is_some_and(|own| overlap(&own, span));
        !self.blindness.is_blind()
            && !self.blindness.has_destructor_callbacks()
            && !faults::program_has_handler()
            && !heap::has_memory_checker()
            && thread::stack().is_some_and(|stack| !overlap(&stack, span))
            && self.process.allocations.containing(span.start).is_none()
            && !self.process.registry.all().filter(|object: &Memory| object.is_alive()).any(stores_there)
    }

    fn judge(&self, fault: Fault, callers: Vec<Return>) -> Verdict {
        let touched = self.closed.lock().take_if(|it| it.pages.addresses().contains(&fault.address));
        match touched {
            Some(Download { pages, start, entry, stack }) => {
                drop(pages);
                let finding = report::early_access(fault.is_write, fault.address - start, entry, stack);
                Verdict::reporting(self.process, finding, fault, callers)
            }
            // Another thread has opened the pages meanwhile.
            None if memory::allows(fault.address, fault.is_write) => Verdict::Retry(None),
            None => Verdict::PassOn,
        }
    }
}
