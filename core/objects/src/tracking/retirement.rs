//! Forgets the commands that have finished, and deals with those that failed.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_files::tally::Counter;
use opencl_sys as cl;

use super::Tracker;
use crate::call::Call;
use crate::command_list::sweep;
use crate::kinds::queue::Pending;
use crate::kinds::{Event, Queue};
use crate::registry::Weak;
use crate::sync::Locked;

impl Tracker {
    /// Asks the driver about a queue's commands.
    pub(super) fn retire(&self, call: &mut Call, queue: Queue) {
        let mut any_failed = false;
        sweep(
            || Some(Locked::map(queue.state()?, |state| &mut state.pending)),
            queue.is_in_order(),
            |pending| {
                let status = pending.status();
                (status <= cl::CL_COMPLETE).then(|| pending.final_status.store(status, Relaxed)).is_some()
            },
            |pending| {
                let status = pending.final_status.load(Relaxed);
                pending.set_status(status);
                if status < 0 {
                    any_failed = true;
                    self.note_failure(call, queue, &pending, status);
                }
                pending.visible.and_then(Weak::alive).inspect(|event| event.forget_holdup());
                forget(call, &pending);
                call.thread.spare_commands.keep(pending);
            },
        );
        if let Some(mut state) = queue.state() {
            state.left_at_last_poll = state.pending.count();
        }
        if any_failed {
            self.observers().iter().for_each(|observer| observer.after_failed_commands());
        }
    }

    #[cold]
    fn note_failure(&self, call: &mut Call, queue: Queue, pending: &Pending, status: i32) {
        let was_cancelled = self.process.queues.was_cancelled(status);
        if was_cancelled && pending.kernel.is_some() && !call.config.may_use_engine() {
            self.process.tally.subtract(Counter::DeviceLaunches, 1);
            self.process.tally.add(Counter::CancelledLaunches, 1);
        }
        if was_cancelled || pending.own_failure() != Some(status) {
            self.observers().iter().for_each(|it| it.on_failed_command(call, pending, status, was_cancelled));
        } else if let Some(mut state) = queue.state().filter(|_| pending.visible.is_none()) {
            state.untold_failure = Some(status);
        }
    }

    /// Drops the references that the library holds and can do without, which the application could see in a
    /// reference count. Tells whether that freed any memory.
    pub fn settle(&self, call: &mut Call) -> bool {
        let mut has_freed = false;
        for queue in self.process.queues.all() {
            self.retire(call, queue);
            has_freed |= queue.drop_own_objects();
        }
        self.process.registry.empty_quarantines() || has_freed
    }

    /// Stops following a queue that the application gives up. Its events would keep it from being destroyed.
    pub(super) fn abandon(&self, call: &mut Call, queue: Queue) {
        self.retire(call, queue);
        queue.drop_own_objects();
        let all = queue.state().map(|mut state| state.pending.take_all()).unwrap_or_default();
        // A blocking call forgets its own command.
        all.iter().filter(|pending| pending.event.is_some()).for_each(|pending| forget(call, pending));
    }
}

/// For a command that has left its queue's list.
#[inline]
pub(super) fn forget(call: &Call, pending: &Pending) {
    if pending.is_open_ended {
        call.process.queues.open_ended_commands.fetch_sub(1, Relaxed);
    }
    call.thread.registry.forget(pending.record);
}

/// Fails a call that has waited for a launch which could not finish, as a GPU's driver would.
pub(super) fn tell_failure(call: &mut Call, queue: Queue) {
    let failure = queue.state().and_then(|mut state| state.untold_failure.take());
    if let Some(status) = failure.filter(|_| call.code() == cl::CL_SUCCESS) {
        call.fail_as_explained(status);
    }
}

/// Whether the library has a reference of its own to the application's event.
pub(super) fn holds(event: Event) -> bool {
    let is_for_it = |pending: &Pending| pending.visible.is_some_and(|visible| visible.id == event.id());
    event.queue().and_then(Queue::state).is_some_and(|state| state.pending.iter().any(|it| is_for_it(it)))
}
