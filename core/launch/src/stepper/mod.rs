//! Runs a launch under a debugger, and makes its stops.

mod turn;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use clgdb_model::control::{Directives, Event};
use clgdb_model::finding::Finding;
use clgdb_model::object::ObjectId;
use clgdb_model::shared::SteppingRecord;
use clgdb_model::stepping::{Destination, Id, KernelStop, SteppedLaunch};
use clgdb_objects::publish::{Blob, Field, ROOT, address_of, zeroed};
use clgdb_objects::stack::python;
use clgdb_objects::{Memory, Stack, lasting, mailbox, memory_access, stop};
use clgdb_runtime::{Aborted, Fault, Host, Region};
use clgdb_stepping::{Ending, Steppable, SteppableKernel};

use crate::breakpoints::Breakpoints;
use crate::plan::Plan;

type Record = SteppingRecord<AtomicU64>;

thread_local! {
    /// The launch past whose end the user has stepped. Its call stops when it is over, and all is recorded.
    /// With a destructor, it could not be used in exit handlers.
    static STEPPED_OFF: ManuallyDrop<Cell<Option<SteppedLaunch>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

pub fn take_stepped_off() -> Option<SteppedLaunch> {
    STEPPED_OFF.with(|launch| launch.take())
}

pub struct Stepper {
    breakpoints: &'static Breakpoints,
    /// What the debugger reads.
    record: &'static Record,
    turns: turn::Turns,
}

impl Stepper {
    pub fn new(breakpoints: &'static Breakpoints) -> Stepper {
        Stepper { breakpoints, record: lasting(zeroed()), turns: turn::Turns::default() }
    }

    /// Runs a launch under the debugger's eyes. Gives a destination if the user wants it to start again.
    ///
    /// # Safety
    /// As for [`clgdb_runtime::Kernel::run`].
    pub unsafe fn run(
        &self,
        plan: &Plan,
        kernel: &SteppableKernel,
        thread: python::Thread,
        host: &dyn Host,
    ) -> Result<Option<Destination>, Aborted> {
        let stepped = kernel.describe(&plan.launch);
        let outcome = {
            let Some(_turn) = self.turns.wait(stepped.shares_memory) else {
                notice(format!(
                    "{stepped} runs with no stops, since the launch that is being stepped may wait for it"
                ));
                // SAFETY: the caller vouches for the memory.
                return unsafe { kernel.kernel.run(&plan.launch, host) }.map(|()| None);
            };
            self.record.stack.set(plan.stack.address());
            self.record.program.set(plan.program_id.map_or(0, ObjectId::pack));
            let _published = Publication::new(self.record, &stepped, &kernel.library);
            // SAFETY: the caller vouches for the memory.
            unsafe {
                clgdb_stepping::run(kernel, &plan.launch, host, &Bridge { stepper: self, plan, thread })
            }
        };
        match outcome? {
            Ending::Restart(destination) => return Ok(Some(destination)),
            Ending::Unwatched => {}
            // A launch that had to wait runs on a thread of the library's, where there is no line to stop on.
            Ending::SteppedOff if Stack::here().addresses().first() != plan.stack.addresses().first() => {
                notice(format!("{stepped} has ended"))
            }
            Ending::SteppedOff => STEPPED_OFF.with(|launch| launch.set(Some(stepped))),
        }
        Ok(None)
    }
}

fn notice(text: String) {
    stop::notify(Event::Notice(text));
}

/// Keeps the launch where the debugger can read it.
struct Publication {
    record: &'static Record,
    _blobs: [Blob; 2],
}

impl Publication {
    fn new(record: &'static Record, launch: &SteppedLaunch, library: &Steppable) -> Publication {
        let blobs = [Blob::new(launch), Blob::new(&library.lines())];
        record.lines.set(blobs[1].address());
        record.launch.set(blobs[0].address());
        ROOT.stepping.set(address_of(record));
        Publication { record, _blobs: blobs }
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        self.record.launch.set(0);
    }
}

struct Bridge<'a> {
    stepper: &'a Stepper,
    plan: &'a Plan,
    thread: python::Thread,
}

impl clgdb_stepping::Debugger for Bridge<'_> {
    fn generation(&self) -> &'static AtomicU64 {
        mailbox::DIRECTIVES.generation_word()
    }

    fn record(&self) -> &'static SteppingRecord<AtomicU64> {
        self.stepper.record
    }

    fn directives(&self) -> Option<&'static Directives> {
        self.plan.process.config().directives.as_ref()
    }

    fn chosen_item(&self) -> Option<Id> {
        self.plan.process.config().settings.work_item
    }

    fn wants_group_threads(&self) -> bool {
        self.plan.process.config().settings.group_threads
    }

    fn first_item(&self) -> Option<Id> {
        self.plan.inquiry.as_ref()?.first_item()
    }

    fn destination(&self) -> Option<&Destination> {
        self.plan.destination.as_ref()
    }

    fn wants_more_groups(&self) -> bool {
        self.plan.inquiry.as_ref().is_none_or(|inquiry| inquiry.wants_more_groups())
    }

    fn note_stop(&self, time: Duration) {
        self.plan.inquiry.iter().for_each(|inquiry| inquiry.note_stop(time));
    }

    /// The user may change any value, and has seen the engine's.
    fn note_visit(&self) {
        self.plan.keep_results();
    }

    fn stop(&self, stop: KernelStop, breakpoints: Vec<u32>, address: u64) {
        self.note_visit();
        stop::stop(Event::Kernel(stop), breakpoints, &[address]);
    }

    fn end_group(&self, memory: Vec<Range<u64>>) {
        stop::notify(Event::GroupEnded { memory });
    }

    fn notice(&self, breakpoint: u32, text: &str) {
        self.stepper.breakpoints.give_notice(breakpoint, text);
    }

    fn fault(&self, fault: Fault, may_stop: bool) -> Option<(Finding, Vec<u32>)> {
        let finding = self.plan.finding_to_report(self.thread, fault)?;
        let reported = self.plan.process.reporter.record(finding, self.plan.stack)?;
        let config = self.plan.process.config();
        let numbers = config.breakpoints(|trigger| may_stop && reported.meets(trigger));
        if numbers.is_empty() {
            self.plan.process.reporter.show_under_debugger(&reported);
        } else if self.plan.inquiry.is_some() {
            notice(
                "this is a copy of the launch: the program gets the device's results, whatever you change"
                    .into(),
            );
        }
        (!numbers.is_empty()).then_some((reported.finding, numbers))
    }

    fn keep_edit(&self, region: &Region, offset: u64, bytes: &[u8]) {
        const PATIENCE: Duration = Duration::from_secs(3);
        self.plan.keep_results();
        let object = self.plan.process.registry.by_id(region.object).filter(|_| self.plan.inquiry.is_none());
        let Some(root) = object.map(Memory::root) else { return };
        let (offset, bytes) = (region.root_offset + offset, bytes.to_vec());
        if let Err(reason) = memory_access::with_deadline(PATIENCE, move || {
            memory_access::write_to_device(root, offset, &bytes)
        }) {
            notice(format!("the change to {} ends with this launch: {reason}", region.object));
        }
    }

    fn root_of(&self, object: ObjectId) -> ObjectId {
        self.plan.process.registry.by_id::<Memory>(object).map_or(object, |object| object.root().id())
    }
}
