//! A launch that became several commands: its wait list, and the one event that stands for it.

use std::sync::{Arc, OnceLock};

use clgdb_api::{Args, Entry, Handle, Ptr, Word};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::call::Call;
use crate::driver::{Owned, query};
use crate::publish::Field;
use crate::registry::Object;
use crate::stages::Stage;

/// The application has the event of the last command. These tell when the launch itself ran.
#[derive(Clone)]
pub struct StandIn {
    pub first: Arc<Owned>,
    /// Absent if the last command's end is the launch's.
    pub ending: Option<Arc<Owned>>,
    pub is_on_engine: bool,
    /// The status of a launch that could not finish. The driver takes its commands as complete.
    pub failure: Failure,
}

pub type Failure = Arc<OnceLock<i32>>;

/// The call's wait list, or the error that the driver would give for it.
pub fn waits(call: &Call) -> Result<Vec<Handle>, i32> {
    if (call.word("num_events") == Some(0)) != (call.word("wait_list") == Some(0)) {
        return Err(cl::CL_INVALID_EVENT_WAIT_LIST);
    }
    Ok(call.wait_list().collect())
}

/// Ends the call in success, with the event of its last command.
pub fn finish(call: &mut Call, last: Owned, stand_in: StandIn) {
    if let Args::clEnqueueNDRangeKernel { event, .. } | Args::clEnqueueTask { event, .. } = *call.args
        && !event.is_null()
    {
        event.set(last.into_handle());
        call.stand_in = Some(Box::new(stand_in));
    }
    call.finish_with(cl::CL_SUCCESS);
}

/// Runs `launch` with another wait list in the call.
pub fn with_waits(call: &mut Call, waits: &[Handle], launch: impl FnOnce(&mut Call)) {
    let Some(index) = call.position("num_events") else { return };
    let list = Ptr::from(waits).word();
    // SAFETY: the list follows its count, and outlives `launch`.
    unsafe { call.with_word(index, waits.len(), |call| call.with_word(index + 1, list, launch)) };
}

/// Has `launch` enqueue the launch with another wait list, and then `follow` enqueue what comes after
/// it. If that fails, the launch stands alone.
pub fn surround(
    call: &mut Call,
    waits: &[Handle],
    launch: impl FnOnce(&mut Call),
    follow: impl FnOnce(&mut Call, Handle) -> Option<Owned>,
) {
    let Some(index) = call.position("event") else { return };
    let mut event = Handle::NULL;
    // SAFETY: `event` outlives `launch`.
    unsafe { call.with_word(index, &raw mut event as usize, |call| with_waits(call, waits, launch)) };
    if call.code() != cl::CL_SUCCESS || event.is_null() {
        return;
    }
    let launched = Owned::new(ObjectKind::Event, event);
    let same = || Owned::retain_event(event);
    let last = follow(call, event).unwrap_or_else(same);
    let inner = call.stand_in.take().map(|inner| *inner);
    let inner = inner.unwrap_or_else(|| StandIn {
        first: same().into(),
        ending: None,
        is_on_engine: false,
        failure: Failure::default(),
    });
    finish(call, last, StandIn { ending: inner.ending.or(Some(launched.into())), ..inner });
}

pub const QUERIES: Stage = Stage {
    watches: |entry, _| {
        use Entry::*;
        matches!(entry, clGetEventInfo | clGetEventProfilingInfo | clWaitForEvents | clSetEventCallback)
    },
    run: |call| match call.entry() {
        Entry::clWaitForEvents => fail_after(call, &failures_in_wait_list(call)),
        Entry::clSetEventCallback => set_callback(call),
        _ => answer(call),
    },
};

fn failure_of(event: &Object) -> Option<Failure> {
    event.stand_in().map(|stand_in| stand_in.failure.clone())
}

/// Ask before the call proceeds, since its new event may replace one in its wait list.
pub fn failures_in_wait_list(call: &Call) -> Vec<Failure> {
    call.wait_list().filter_map(|event| failure_of(call.object(event)?)).collect()
}

/// Proceeds with a call that waits, and fails it if one of these launches could not finish.
pub fn fail_after(call: &mut Call, failures: &[Failure]) {
    if call.succeeds() && failures.iter().any(|failure| failure.get().is_some()) {
        call.fail_as_explained(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
}

/// A callback of the application's, on the event of a launch that became several commands.
struct Callback {
    function: extern "C" fn(Handle, i32, usize),
    user_data: usize,
    event: Handle,
    awaited: i32,
    failure: Failure,
}

/// The launch runs once its first command is complete, and may fail unknown to the driver.
fn set_callback(call: &mut Call) {
    extern "C" fn on_event(_: Handle, status: i32, callback: Box<Callback>) {
        let Callback { function, user_data, event, awaited, failure } = *callback;
        let status = match failure.get() {
            _ if status < cl::CL_COMPLETE => status,
            Some(failure) if awaited == cl::CL_COMPLETE => *failure,
            _ => awaited,
        };
        function(event, status, user_data);
    }
    let Args::clSetEventCallback {
        event,
        command_exec_callback_type,
        pfn_notify: pfn_notify @ 1..,
        user_data,
    } = *call.args
    else {
        return;
    };
    let Some(StandIn { first, failure, .. }) =
        call.subject().and_then(|event| event.stand_in().map(|it| it.clone()))
    else {
        return;
    };
    let awaited = command_exec_callback_type as i32;
    let (watched, status) = match awaited {
        cl::CL_SUBMITTED | cl::CL_RUNNING => (first.handle(), cl::CL_COMPLETE),
        _ => (event, awaited),
    };
    // SAFETY: the function was given for an event callback. The driver calls ours once, with its box,
    // unless it refuses it. The first two words are an event and a status.
    unsafe {
        let function = std::mem::transmute::<usize, extern "C" fn(Handle, i32, usize)>(pfn_notify);
        let callback = Box::into_raw(Box::new(Callback {
            function,
            user_data: user_data.word(),
            event,
            awaited,
            failure,
        }));
        let set = |call: &mut Call| {
            call.with_callback(on_event as *const () as usize, callback as usize, Call::succeeds)
        };
        if !call.with_word(0, watched.0, |call| call.with_word(1, status as usize, set)) {
            drop(Box::from_raw(callback));
        }
    }
}

fn answer(call: &mut Call) {
    let Some(event) = call.subject() else { return };
    let handles =
        |stand_in: &StandIn| (stand_in.first.handle(), stand_in.ending.as_deref().map(Owned::handle));
    let Some((first, ending)) = event.stand_in().as_deref().map(handles) else { return };
    // The last command is asked first, since there are no times until it has finished.
    match (call.succeeds(), *call.args) {
        (true, Args::clGetEventInfo { param_name, param_value, .. })
            if param_name as u32 == cl::CL_EVENT_COMMAND_TYPE =>
        {
            let is_task = event.record.flags.get() == Entry::clEnqueueTask as u64;
            param_value.cast().set(if is_task { cl::CL_COMMAND_TASK } else { cl::CL_COMMAND_NDRANGE_KERNEL });
        }
        (true, Args::clGetEventInfo { param_name, param_value, .. })
            if param_name as u32 == cl::CL_EVENT_COMMAND_EXECUTION_STATUS
                && param_value.cast().get() == Some(cl::CL_COMPLETE) =>
        {
            failure_of(event)
                .inspect(|failure| _ = failure.get().map(|status| param_value.cast().set(*status)));
        }
        // In a callback, rusticl may hold the first command's lock.
        (true, Args::clGetEventInfo { param_name, param_value, .. })
            if param_name as u32 == cl::CL_EVENT_COMMAND_EXECUTION_STATUS
                && param_value.cast().get() > Some(cl::CL_RUNNING)
                && !call.thread.in_callback.get()
                && query::event_status(first) == cl::CL_COMPLETE =>
        {
            param_value.cast().set(cl::CL_RUNNING);
        }
        (true, Args::clGetEventProfilingInfo { param_name, .. }) => {
            let is_beginning = param_name as u32 <= cl::CL_PROFILING_COMMAND_START;
            if let Some(source) = if is_beginning { Some(first) } else { ending } {
                // SAFETY: the application's event holds a reference to it.
                unsafe { call.with_word(0, source.0, Call::call_driver) };
            }
        }
        _ => {}
    }
}
