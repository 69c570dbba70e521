//! `cl watch` on the host's side: waits for each command that may write a watched element, and looks.

use clgdb_api::{Args, Entry, Word};
use clgdb_model::control::{Directives, Event, Trigger};
use clgdb_model::stepping::{Change, WatchedElement};
use parking_lot::Mutex;

use super::notices;
use crate::call::Call;
use crate::debugger::{self, access as device};
use crate::registry::Object;
use crate::stages::Stage;
use crate::track::access::{self, Use};
use crate::track::svm;
use crate::{driver, launch};

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| {
        let is_watching =
            wishes.directives.as_ref().is_some_and(|directives| all(directives).next().is_some());
        is_watching && entry.name().starts_with("clEnqueue")
    },
    run: follow,
};

/// By breakpoint, the value when its buffer was mapped. The host may write straight to the device's memory.
static WHEN_MAPPED: Mutex<Vec<(u32, Vec<u8>)>> = Mutex::new(Vec::new());

fn all(directives: &Directives) -> impl Iterator<Item = (u32, &WatchedElement)> {
    directives.breakpoints.iter().filter_map(|breakpoint| match &breakpoint.trigger {
        Trigger::Watch(element) => Some((breakpoint.number, element)),
        _ => None,
    })
}

fn may_write(used: &Use, element: &WatchedElement) -> bool {
    used.writes && used.object.root().0.id() == element.root
}

/// Whether a launch of `kernel` may change a watched element.
pub fn bears_on(directives: &Directives, kernel: &Object) -> bool {
    let uses = || kernel.kernel().map(|kernel| kernel.uses()).unwrap_or_default();
    all(directives).any(|(_, element)| uses().iter().any(|used| may_write(used, element)))
}

fn unmapped(call: &Call) -> Option<Use> {
    let object = match *call.args {
        Args::clEnqueueUnmapMemObject { memobj, .. } => call.object(memobj),
        Args::clEnqueueSVMUnmap { svm_ptr, .. } => svm::containing(svm_ptr.word()),
        _ => None,
    };
    Some(Use { object: object?, reads: false, writes: true })
}

fn follow(call: &mut Call) {
    let (Some(directives), Some(queue)) = (&call.config.directives, call.subject()) else { return };
    let uses: Vec<Use> = access::uses(call).into_iter().chain(unmapped(call)).collect();
    let watched = all(directives).filter(|(_, element)| uses.iter().any(|used| may_write(used, element)));
    let watched: Vec<_> = watched.collect();
    if watched.is_empty() {
        return;
    }
    let is_launch = matches!(call.entry(), Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask);
    if !launch::may_wait(call) {
        let why =
            "a host command is not watched while a user event is unset, or in a callback: waiting could hang";
        return watched.iter().filter(|_| !is_launch).for_each(|(number, _)| notices::give(*number, why));
    }
    let look = |element: &WatchedElement| {
        driver::run(Args::clFinish { queue: queue.handle() }).ok()?;
        device::read(element.root, element.root_offset, element.ty.size()).ok()
    };
    let is_unmap = unmapped(call).is_some();
    let before = |(number, element): &(u32, &WatchedElement)| {
        let remembered = WHEN_MAPPED.lock().extract_if(.., |(kept, _)| is_unmap && kept == number).last();
        remembered.map(|(_, bytes)| bytes).or_else(|| look(element))
    };
    let old: Vec<_> = watched.iter().map(before).collect();
    call.proceed();
    // The engine has stopped in the work-item itself.
    if !call.succeeds() || call.stand_in.is_some() {
        return;
    }
    for ((number, element), old) in watched.into_iter().zip(old) {
        let Some(old) = old else { continue };
        if call.entry().name().contains("Map") {
            WHEN_MAPPED.lock().push((number, old));
        } else if let Some(new) = look(element).filter(|new| *new != old) {
            let change = Change { element: element.clone(), old, new };
            debugger::stop(Event::Changed { call: call.describe(), change }, vec![number], call.stack);
        }
    }
}
