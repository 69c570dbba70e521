//! Finds out whether a kernel really writes a region that is mapped for reading, by reading the region
//! before and after the launch.

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::finding::Kind;
use clgdb_model::object::ObjectKind;
use opencl_sys::CL_COMPLETE;
use parking_lot::Mutex;

use super::conflict::Conflict;
use crate::call::Call;
use crate::checks::allowance::{self, Grant};
use crate::driver::{self, Owned};
use crate::stages::Stage;
use crate::track::completion::{self, Ledger};

const LITTLE: usize = 256 << 10;

struct Probe {
    conflict: Conflict,
    before: Vec<u8>,
    after: Option<Vec<u8>>,
}

static PROBES: Ledger<Mutex<Option<Probe>>> = Ledger::new();

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| wishes.checks(Kind::Mapping) && completion::may_reveal(entry),
    run: |call| {
        if PROBES.count() > 0 {
            call.proceed();
            judge(call);
        }
    },
};

pub(super) fn launch(call: &mut Call, conflict: Conflict) {
    let mapped = conflict.request.object.alive().filter(|object| object.kind() == ObjectKind::Buffer);
    let (Some(queue), Some(mapped), span) = (call.subject(), mapped, conflict.mapped.span()) else { return };
    let cost = |size| 2 * size + 256 * allowance::SYSTEM_CALL;
    let size = match allowance::ask(call.stack, cost(span.len()), cost(LITTLE)) {
        Grant::Whole => span.len(),
        Grant::Little => span.len().min(LITTLE),
        Grant::Nothing => return,
    };
    let read = |after: &[Handle]| -> Option<(Vec<u8>, Owned)> {
        let mut bytes = vec![0; size];
        let event = driver::enqueue(|event| Args::clEnqueueReadBuffer {
            queue: queue.handle(),
            buffer: mapped.handle(),
            blocking: 0,
            offset: span.start - mapped.root().1 as usize,
            size,
            ptr: Ptr::from(&mut bytes[..]),
            num_events: after.len(),
            wait_list: after.into(),
            event,
        });
        Some((bytes, event.ok()?))
    };
    let Some((before, first)) = read(&call.wait_list().collect::<Vec<_>>()) else { return };
    let launched = completion::proceed_for_event(call);
    let (after, last) = launched.and_then(|launch| read(&[first.handle(), launch.handle()])).unzip();
    let last = last.unwrap_or(first);
    // Waiting lets a debugger stop at the launch.
    if crate::launch::may_wait(call) {
        let _ = driver::wait(&[last.handle()]);
    }
    PROBES.add(call, last, Mutex::new(Some(Probe { conflict, before, after })));
    judge(call);
}

fn judge(call: &mut Call) {
    PROBES.sweep(|followed| {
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
