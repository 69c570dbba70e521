//! What a queue needs so that launches on the engine can pause it.

use std::sync::Arc;
use std::time::Duration;

use clgdb_api::Args;
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::launched_kernel;
use crate::call::Call;
use crate::driver::{self, Owned};
use crate::launch;
use crate::registry::Object;

const TURN_TIME: Duration = Duration::from_millis(100);

/// An in-order queue of the library's own, for the same device as `queue`.
pub fn companion(queue: &Object) -> Result<Arc<Owned>, i32> {
    let state = queue.queue().map(|state| (state.companion.clone(), state.device));
    let (device, context) = match (state, queue.context()) {
        (Some((Some(companion), _)), _) => return Ok(companion),
        (Some((None, Some(device))), Some(context)) => (device.handle(), context.handle()),
        _ => return Err(cl::CL_INVALID_COMMAND_QUEUE),
    };
    let new =
        driver::create(|errcode| Args::clCreateCommandQueue { context, device, properties: 0, errcode })?;
    let new = Arc::new(Owned::new(ObjectKind::Queue, new));
    let _replaced = queue.queue().and_then(|mut state| state.companion.replace(new.clone()));
    Ok(new)
}

/// Runs `enqueue` while no other thread enqueues on `queue`. A driver may call the application from an
/// enqueue, so no thread waits long for its turn.
pub fn without_interruption<T>(queue: &Object, enqueue: impl FnOnce() -> T) -> T {
    let turnstile = queue.queue().map(|state| state.turnstile.clone()).unwrap_or_default();
    let _alone = turnstile.try_write_for(TURN_TIME);
    enqueue()
}

/// Proceeds with any other enqueue, outside [`without_interruption`].
pub fn in_turn(call: &mut Call, succeeds: fn(&mut Call) -> bool) -> bool {
    let is_wanted = launch::is_possible(call.config) && launched_kernel(call).is_none();
    let Some(queue) = call.subject().filter(|_| is_wanted) else { return succeeds(call) };
    set_last_pause(queue, None);
    let turnstile = queue.queue().map(|state| state.turnstile.clone()).unwrap_or_default();
    let turn = turnstile.try_read_for(TURN_TIME);
    // These stay in their call for long, or enqueue launches themselves.
    let _turn = turn.filter(|_| {
        call.word("blocking").is_none_or(|blocking| blocking == 0)
            && !call.entry().name().contains("CommandBuffer")
    });
    let succeeded = succeeds(call);
    set_last_pause(queue, None);
    succeeded
}

pub fn set_last_pause(queue: &Object, number: Option<usize>) {
    queue.queue().into_iter().for_each(|mut state| state.last_pause = number);
}

pub fn drop_companion(queue: &Object) {
    let companion = queue.queue().and_then(|mut state| state.companion.take());
    drop(companion);
}
