//! What holds for all queues together: which have commands, and whether any command may wait for the application.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use opencl_sys as cl;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::queue::Queue;
use crate::registry::{Typed, Weak};

#[derive(Default)]
pub struct Queues {
    used: Mutex<Vec<Weak<Queue>>>,
    pub(crate) unset_user_events: AtomicUsize,
    pub(crate) open_ended_commands: AtomicUsize,
    /// The launches whose calls have returned, and that the engine has yet to finish.
    pub deferred_launches: AtomicUsize,
    /// The negative statuses that the application has given to user events.
    pub(crate) cancellations: Mutex<BTreeSet<i32>>,
}

impl Queues {
    /// For a queue's first command.
    pub(crate) fn add(&self, queue: Queue) {
        self.used.lock().push(queue.weak());
    }

    /// The live queues that have had a command.
    pub(crate) fn all(&self) -> Vec<Queue> {
        let mut used = self.used.lock();
        used.retain(|queue| queue.alive().is_some());
        used.iter().filter_map(|queue| queue.alive()).collect()
    }

    /// Whether all the commands of the live queues are known to have ended.
    pub fn are_idle(&self) -> bool {
        !self.all().into_iter().any(Queue::has_commands)
    }

    #[inline]
    pub fn any_unset_user_event(&self) -> bool {
        self.unset_user_events.load(Relaxed) > 0
    }

    /// Whether some command might wait for the application's next steps, or for a launch that is left for later.
    #[inline]
    pub fn may_hold_commands(&self) -> bool {
        self.may_wait_for_host() || self.deferred_launches.load(SeqCst) > 0
    }

    /// Whether a command may be waiting for the application's own code.
    #[inline]
    pub fn may_wait_for_host(&self) -> bool {
        self.any_unset_user_event() || self.open_ended_commands.load(Relaxed) > 0
    }

    /// Whether the application has given any user event a negative status.
    pub fn any_cancellation(&self) -> bool {
        !self.cancellations.lock().is_empty()
    }

    /// Whether a command has failed because the application gave a user event a negative status. Drivers pass on
    /// that status, or else -1 or the code for a failed wait.
    pub fn was_cancelled(&self, status: i32) -> bool {
        let (given, passed_on) =
            (self.cancellations.lock(), [-1, cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]);
        given.contains(&status) || (!given.is_empty() && passed_on.contains(&status))
    }

    /// Brings the records up to date for a debugger. A failure stays for the application's next wait to find.
    pub fn refresh(&self) {
        for queue in self.all() {
            let asked = queue.pending();
            let statuses: FxHashMap<_, _> = asked.iter().map(|it| (Arc::as_ptr(it), it.status())).collect();
            let Some(state) = queue.state() else { continue };
            for pending in state.pending.iter() {
                statuses.get(&Arc::as_ptr(pending)).inspect(|status| pending.set_status(**status));
                pending.publish();
            }
        }
    }
}
