//! A launch that became several commands: its wait list, and the one event that stands for it.

use clgdb_api::{Args, Entry, Handle, PtrMut};
use clgdb_driver::{Owned, query};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::call::{Call, Phase, Stage};
use crate::kinds::Event;
use crate::kinds::event::{Failure, StandIn};

/// The call's wait list, or the error that the driver would give for it.
pub fn waits(call: &Call) -> Result<Vec<Handle>, i32> {
    if (call.word("num_events") == Some(0)) != (call.word("wait_list") == Some(0)) {
        return Err(cl::CL_INVALID_EVENT_WAIT_LIST);
    }
    Ok(call.args().wait_list().collect())
}

/// Ends the call in success, with the event of its last command.
pub fn finish(call: &mut Call, last: Owned, stand_in: StandIn) {
    let event = call.args().new_event();
    if !event.is_null() {
        event.set(last.into_handle());
        call.stand_in = Some(Box::new(stand_in));
    }
    call.finish_with(cl::CL_SUCCESS);
}

/// Has `launch` enqueue the launch with another wait list, and then `follow` enqueue what comes after
/// it. If that fails, the launch stands alone.
pub fn surround(
    call: &mut Call,
    waits: &[Handle],
    launch: impl FnOnce(&mut Call),
    follow: impl FnOnce(&mut Call, Handle) -> Option<Owned>,
) {
    let mut event = Handle::NULL;
    call.with_new_event(&mut event, |call| call.with_wait_list(waits, launch));
    if call.code() != cl::CL_SUCCESS || event.is_null() {
        return;
    }
    let launched = Owned::new(ObjectKind::Event, event);
    let same = || Owned::retain_event(event);
    let last = follow(call, event).unwrap_or_else(same);
    let alone =
        || StandIn { first: same().into(), ending: None, is_on_engine: false, failure: Failure::default() };
    let inner = call.stand_in.take().map_or_else(alone, |inner| *inner);
    finish(call, last, StandIn { ending: inner.ending.or(Some(launched.into())), ..inner });
}

/// Answers for such an event as the driver would for the launch's own.
pub(crate) fn stage() -> Stage {
    use Entry::*;
    Stage::new(
        Phase::Execute,
        |entry, _| {
            matches!(entry, clGetEventInfo | clGetEventProfilingInfo | clWaitForEvents | clSetEventCallback)
        },
        |call| match call.subject_as().and_then(|event: Event| Some((event, event.stand_in()?))) {
            _ if call.entry() == clWaitForEvents => fail_after(call, &failures_in_wait_list(call)),
            Some((_, stand_in)) if call.entry() == clSetEventCallback => set_callback(call, stand_in),
            Some((event, stand_in)) => answer(call, event, &stand_in),
            None => {}
        },
    )
}

/// Ask before the call proceeds, since its new event may replace one in its wait list.
pub(crate) fn failures_in_wait_list(call: &Call) -> Vec<Failure> {
    call.awaited_events().filter_map(|event| Some(event.stand_in()?.failure)).collect()
}

/// Proceeds with a call that waits, and fails it if one of these launches could not finish.
pub(crate) fn fail_after(call: &mut Call, failures: &[Failure]) {
    if call.succeeds() && failures.iter().any(|failure| failure.get().is_some()) {
        call.fail_as_explained(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
}

/// The launch runs once its first command is complete, and may fail unknown to the driver.
fn set_callback(call: &mut Call, StandIn { first, failure, .. }: StandIn) {
    let Args::clSetEventCallback { event, command_exec_callback_type, pfn_notify, user_data } = *call.args()
    else {
        return;
    };
    let awaited = command_exec_callback_type as i32;
    let (watched, status) = match awaited {
        cl::CL_SUBMITTED | cl::CL_RUNNING => (first.handle(), cl::CL_COMPLETE),
        _ => (event, awaited),
    };
    let status = status as usize;
    let args = Args::clSetEventCallback {
        event: watched,
        command_exec_callback_type: status,
        pfn_notify,
        user_data,
    };
    call.with_args(args, |call| {
        call.replace_event_callback(move |_, status, original| match failure.get() {
            _ if status < cl::CL_COMPLETE => original(event, status),
            Some(failure) if awaited == cl::CL_COMPLETE => original(event, *failure),
            _ => original(event, awaited),
        })
    });
}

fn answer(call: &mut Call, event: Event, stand_in: &StandIn) {
    // The last command is asked first, since there are no times until it has finished.
    if !call.succeeds() {
        return;
    }
    match *call.args() {
        Args::clGetEventInfo { param_name, param_value, .. } => match param_name as u32 {
            cl::CL_EVENT_COMMAND_TYPE => param_value.cast().set(match event.entry() {
                Entry::clEnqueueTask => cl::CL_COMMAND_TASK,
                Entry::clEnqueueCommandBufferKHR => cl::CL_COMMAND_COMMAND_BUFFER_KHR,
                _ => cl::CL_COMMAND_NDRANGE_KERNEL,
            }),
            cl::CL_EVENT_COMMAND_EXECUTION_STATUS => correct_status(call, stand_in, param_value.cast()),
            _ => {}
        },
        Args::clGetEventProfilingInfo {
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
            ..
        } => {
            let is_beginning = param_name as u32 <= cl::CL_PROFILING_COMMAND_START;
            if let Some(source) = if is_beginning { Some(&stand_in.first) } else { stand_in.ending.as_ref() }
            {
                let ask = query::profiling(source.handle());
                call.with_args(
                    ask(param_name, param_value_size, param_value, param_value_size_ret),
                    |call| call.call_driver(),
                );
            }
        }
        _ => {}
    }
}

fn correct_status(call: &Call, stand_in: &StandIn, status: PtrMut<i32>) {
    match status.get() {
        Some(cl::CL_COMPLETE) => status.set(stand_in.failure.get().copied().unwrap_or(cl::CL_COMPLETE)),
        // In a callback, rusticl may hold the first command's lock.
        Some(cl::CL_SUBMITTED..)
            if !call.thread.is_in_callback()
                && query::event_status(stand_in.first.handle()) == cl::CL_COMPLETE =>
        {
            status.set(cl::CL_RUNNING);
        }
        _ => {}
    }
}
