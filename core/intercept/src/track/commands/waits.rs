//! Follows waits for commands, and the ends of user events.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry};
use opencl_sys as cl;
use smallvec::SmallVec;

use super::{CANCELLATIONS, UNSET_USER_EVENTS, retire, tell_failure};
use crate::call::Call;
use crate::driver::{self, query};
use crate::launch;
use crate::publish::Field;
use crate::registry::{Mark, Object, ObjectRef};
use crate::stages::Stage;
use crate::track::contents;

/// The calls by which an application learns, or says, that something has finished.
pub const WAITS: Stage = Stage {
    watches: |entry, _| {
        use Entry::*;
        matches!(entry, clFinish | clWaitForEvents | clGetEventInfo | clSetUserEventStatus)
    },
    run: wait,
};

fn wait(call: &mut Call) {
    let subject = call.subject();
    let queues: SmallVec<[_; 2]> = match *call.args {
        Args::clSetUserEventStatus { execution_status, .. } => {
            return set_user_event(call, execution_status as i32);
        }
        Args::clGetEventInfo { param_name, .. }
            if param_name as u32 != cl::CL_EVENT_COMMAND_EXECUTION_STATUS =>
        {
            return;
        }
        Args::clGetEventInfo { .. } => {
            subject.and_then(Object::keeper).map(Object::weak).into_iter().collect()
        }
        Args::clFinish { .. } => subject.map(Object::weak).into_iter().collect(),
        _ => call.wait_list().filter_map(|event| call.object(event)?.keeper()).map(Object::weak).collect(),
    };
    match subject.filter(|_| call.entry() == Entry::clFinish && launch::is_possible(call.config)) {
        Some(queue) => finish(call, queue),
        None => call.proceed(),
    }
    queues.into_iter().filter_map(ObjectRef::alive).for_each(|queue| retire(call, queue));
    if let Some(queue) = subject.filter(|_| call.entry() == Entry::clFinish) {
        tell_failure(call, queue);
    }
}

/// Rusticl's `clFinish` does not wait for commands that were flushed before, and a launch on the engine flushes.
fn finish(call: &mut Call, queue: &Object) {
    let last = queue.queue().and_then(|state| state.pending.back()?.event.clone());
    if call.succeeds()
        && let Some(last) = last.filter(|last| query::event_status(last.handle()) > cl::CL_COMPLETE)
    {
        _ = driver::wait(&[last.handle()]);
    }
}

/// The records change first, since the driver may run what waited for the event before it returns.
fn set_user_event(call: &mut Call, status: i32) {
    let Some(event) =
        call.subject().filter(|event| status <= cl::CL_COMPLETE && event.unmark(Mark::UnsetUserEvent))
    else {
        return;
    };
    event.record.status.set(i64::from(status) as u64);
    if status < 0 {
        CANCELLATIONS.lock().insert(status);
    }
    contents::catch_up();
    if call.succeeds() {
        UNSET_USER_EVENTS.fetch_sub(1, Relaxed);
    } else {
        event.record.status.set(cl::CL_SUBMITTED as u64);
        event.mark(Mark::UnsetUserEvent);
    }
}
