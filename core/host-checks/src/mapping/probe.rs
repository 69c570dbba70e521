//! Finds out whether a kernel really writes a region that is mapped for reading, by reading the region
//! before and after the launch.

use clgdb_api::Handle;
use clgdb_driver as driver;
use clgdb_driver::Owned;
use clgdb_model::finding::Kind;
use clgdb_objects::commands::ledger;
use clgdb_objects::commands::ledger::Ledger;
use clgdb_objects::{Call, Phase, Stage};
use opencl_sys::CL_COMPLETE;
use parking_lot::Mutex;

use super::Maps;
use super::conflict::Conflict;
use crate::allowance;
use crate::allowance::Grant;

const LITTLE: usize = 256 << 10;

pub struct Probe {
    conflict: Conflict,
    before: Vec<u8>,
    after: Option<Vec<u8>>,
}

pub type Probes = Ledger<Mutex<Option<Probe>>>;

pub fn stage(probes: &'static Probes) -> Stage {
    Stage::new(
        Phase::Follow,
        move |entry, config| config.checks(Kind::Mapping) && ledger::may_reveal(entry),
        move |call| {
            if probes.count() > 0 {
                call.proceed();
                judge(probes, call);
            }
        },
    )
}

pub(super) fn launch(maps: &Maps, call: &mut Call, conflict: Conflict) {
    let mapped = conflict.request.object.alive().filter(|object| object.is_buffer());
    let (Some(queue), Some(mapped), span) = (call.subject(), mapped, conflict.mapped.span()) else { return };
    let cost = |size| 2 * size + 256 * allowance::SYSTEM_CALL;
    let size = match maps.allowance.ask(call.stack, cost(span.len()), cost(LITTLE)) {
        Grant::Whole => span.len(),
        Grant::Little => span.len().min(LITTLE),
        Grant::Nothing => return,
    };
    let read = |after: &[Handle]| -> Option<(Vec<u8>, Owned)> {
        let mut bytes = vec![0; size];
        let offset = span.start - mapped.root_offset() as usize;
        let event = driver::start_read(queue.handle(), mapped.handle(), offset, &mut bytes, after);
        Some((bytes, event.ok()?))
    };
    let Some((before, first)) = read(&call.args().wait_list().collect::<Vec<_>>()) else { return };
    let launched = ledger::proceed_for_event(call);
    let (after, last) = launched.and_then(|launch| read(&[first.handle(), launch.handle()])).unzip();
    let last = last.unwrap_or(first);
    // Waiting lets a debugger stop at the launch.
    if call.may_wait() {
        let _ = driver::wait(&[last.handle()]);
    }
    maps.probes.add(call, last, Mutex::new(Some(Probe { conflict, before, after })));
    judge(&maps.probes, call);
}

fn judge(probes: &Probes, call: &mut Call) {
    probes.sweep(|followed| {
        let Some(probe) = followed.lock().take() else { return };
        if followed.status() != CL_COMPLETE {
            // The driver may yet write to its memory.
            return std::mem::forget(probe);
        }
        if probe.after.is_some_and(|after| after != probe.before) {
            call.report_at(probe.conflict.stack, probe.conflict.finding());
        }
    });
}
