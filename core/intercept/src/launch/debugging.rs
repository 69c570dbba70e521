//! The launches that a debugger wants to look into, and their stops.

mod choice;
mod notices;
mod turn;
pub mod watches;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use clgdb_engine::debug::{self, Steppable, SteppableKernel};
use clgdb_engine::{Aborted, Fault, Host, Region};
use clgdb_model::control::{Directives, Event};
use clgdb_model::finding::Finding;
use clgdb_model::object::ObjectId;
use clgdb_model::shared::SteppingRecord;
use clgdb_model::stepping::{Id, KernelStop, SteppedLaunch};

pub use choice::{is_active, renew_directives, steppable, wants};
pub use notices::end;

use self::turn::Turn;
use super::host;
use super::plan::Plan;
use crate::debugger::{self, access, mailbox, serve};
use crate::publish::{Blob, Field, ROOT, address_of, zeroed};
use crate::stack::{Stack, python};
use crate::{config, registry, report};

static RECORD: SteppingRecord<AtomicU64> = zeroed();

thread_local! {
    /// The launch past whose end the user has stepped. Its call stops when it is over, and all is recorded.
    /// With a destructor, it could not be used in exit handlers.
    pub static STEPPED_OFF: ManuallyDrop<Cell<Option<SteppedLaunch>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// Runs a launch under the debugger's eyes.
///
/// # Safety
/// As for [`clgdb_engine::Kernel::run`].
pub unsafe fn run(
    plan: &Plan,
    kernel: &SteppableKernel,
    thread: python::Thread,
    host: &dyn Host,
) -> Result<(), Aborted> {
    let stepped = kernel.describe(&plan.launch);
    let outcome = {
        let Some(_turn) = Turn::wait(stepped.shares_memory) else {
            notice(format!(
                "{stepped} runs with no stops, since the launch that is being stepped may wait for it"
            ));
            // SAFETY: the caller vouches for the memory.
            return unsafe { kernel.kernel.run(&plan.launch, host) };
        };
        let _published = Publication::new(&stepped, &kernel.library);
        // SAFETY: the caller vouches for the memory.
        unsafe { debug::run(kernel, &plan.launch, host, &Bridge { plan, thread }) }
    };
    if outcome? == debug::Ending::SteppedOff {
        // A launch that had to wait runs on a thread of the library's, where there is no line to stop on.
        match Stack::here().addresses().first() == plan.stack.addresses().first() {
            true => STEPPED_OFF.with(|launch| launch.set(Some(stepped))),
            false => notice(format!("{stepped} has ended")),
        }
    }
    Ok(())
}

fn notice(text: String) {
    debugger::stop_at(Event::Notice(text), Vec::new(), &[]);
}

/// Keeps the launch where the debugger can read it.
struct Publication {
    _blobs: [Blob; 2],
}

impl Publication {
    fn new(launch: &SteppedLaunch, library: &Steppable) -> Publication {
        let blobs = [Blob::new(launch), Blob::new(&library.lines())];
        RECORD.lines.set(blobs[1].address());
        RECORD.launch.set(blobs[0].address());
        ROOT.stepping.set(address_of(&RECORD));
        Publication { _blobs: blobs }
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        RECORD.launch.set(0);
    }
}

struct Bridge<'a> {
    plan: &'a Plan,
    thread: python::Thread,
}

impl debug::Debugger for Bridge<'_> {
    fn generation(&self) -> &'static AtomicU64 {
        mailbox::DIRECTIVES.generation_word()
    }

    fn record(&self) -> &'static SteppingRecord<AtomicU64> {
        &RECORD
    }

    fn directives(&self) -> Option<&'static Directives> {
        config::current().directives.as_ref()
    }

    fn chosen_item(&self) -> Option<Id> {
        config::current().settings.work_item
    }

    fn stop(&self, stop: KernelStop, breakpoints: Vec<u32>, address: u64) {
        debugger::stop_at(Event::Kernel(stop), breakpoints, &[address]);
    }

    fn end_group(&self, memory: Vec<Range<u64>>) {
        debugger::stop_at(Event::GroupEnded { memory }, Vec::new(), &[]);
    }

    fn notice(&self, breakpoint: u32, text: &str) {
        notices::give(breakpoint, text);
    }

    fn fault(&self, fault: Fault, may_stop: bool) -> Option<(Finding, Vec<u32>)> {
        let reported = report::record(host::complete_for(self.thread, self.plan, fault), self.plan.stack)?;
        let config = config::current();
        let numbers =
            debugger::matching(config, |trigger| may_stop && debugger::breaks_on_finding(trigger, &reported));
        if numbers.is_empty() && config.directives.is_some() {
            report::show(&reported);
        }
        (!numbers.is_empty()).then_some((reported.finding, numbers))
    }

    fn keep_edit(&self, region: &Region, offset: u64, bytes: &[u8]) {
        const PATIENCE: Duration = Duration::from_secs(3);
        let Some((root, _)) = registry::by_id(region.object).map(|object| object.root()) else { return };
        let (offset, bytes) = (region.root_offset + offset, bytes.to_vec());
        if let Err(reason) =
            serve::with_deadline(PATIENCE, move || access::write_to_device(root, offset, &bytes))
        {
            notice(format!("the change to {} ends with this launch: {reason}", region.object));
        }
    }

    fn root_of(&self, object: ObjectId) -> ObjectId {
        registry::by_id(object).map_or(object, |object| object.root().0.id())
    }
}
