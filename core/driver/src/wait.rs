//! Waits for events, and ends clgdb's own user events.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use clgdb_api::{Args, Handle};
use opencl_sys::CL_COMPLETE;

use crate::calls::run_insisting;
use crate::{callbacks, query};

pub fn wait(events: &[Handle]) -> Result<(), i32> {
    run_insisting(Args::clWaitForEvents { num_events: events.len(), wait_list: events.into() })
}

/// Waits for a command that has been flushed, and gives its status; `None` if it takes too long.
/// OpenCL's own wait has no time limit, and some drivers call back late.
pub fn wait_at_most(event: Handle, time: Duration) -> Option<i32> {
    const SHORT: Duration = Duration::from_micros(200);
    let began = Instant::now();
    loop {
        match (query::event_status(event), began.elapsed()) {
            (status @ ..=CL_COMPLETE, _) => return Some(status),
            (_, waited) if waited > time => return None,
            (_, waited) if waited < SHORT => std::thread::yield_now(),
            (_, waited) => std::thread::sleep((waited / 16).min(Duration::from_millis(5))),
        }
    }
}

pub fn set_status(user_event: Handle, status: i32) {
    _ = run_insisting(Args::clSetUserEventStatus { event: user_event, execution_status: status as usize });
}

/// Has the driver call `callback` when the event reaches or passes `status`, with the status that it has then.
/// If the driver refuses, the callback is never dropped, so what it owns stays valid for the command.
pub fn on_status<F: FnOnce(i32) + Send + 'static>(
    event: Handle,
    status: i32,
    callback: F,
) -> Result<(), i32> {
    extern "C" fn call<F: FnOnce(i32)>(event: Handle, status: i32, callback: Box<F>) {
        callbacks::during(event, status, || _ = catch_unwind(AssertUnwindSafe(|| callback(status))));
    }
    let (pfn_notify, user_data) =
        (call::<F> as *const () as usize, Box::into_raw(Box::new(callback)) as usize);
    run_insisting(Args::clSetEventCallback {
        event,
        command_exec_callback_type: status as usize,
        pfn_notify,
        user_data,
    })
}
