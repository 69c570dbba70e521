//! A launch that became several commands: its wait list, and the one event that stands for it.

use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr, Word};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::call::Call;
use crate::driver::Owned;
use crate::publish::Field;
use crate::stages::Stage;

/// The application has the event of the last command. These tell when the launch itself ran.
#[derive(Clone)]
pub struct StandIn {
    pub first: Arc<Owned>,
    /// Absent if the last command's end is the launch's.
    pub ending: Option<Arc<Owned>>,
    pub is_on_engine: bool,
}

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
    let inner = inner.unwrap_or_else(|| StandIn { first: same().into(), ending: None, is_on_engine: false });
    finish(call, last, StandIn { ending: inner.ending.or(Some(launched.into())), ..inner });
}

pub const QUERIES: Stage = Stage {
    watches: |entry, _| matches!(entry, Entry::clGetEventInfo | Entry::clGetEventProfilingInfo),
    run: answer,
};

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
