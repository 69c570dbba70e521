//! Follows chosen commands until they end, and knows the calls by which a program can learn of that.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use clgdb_api::{Entry, Handle};
use clgdb_driver::{Owned, query};
use clgdb_model::object::{ObjectId, ObjectKind};
use opencl_sys as cl;
use parking_lot::{Mutex, MutexGuard};

use crate::call::Call;
use crate::command_list::{self, CommandList};
use crate::kinds::Queue;
use crate::registry::{Typed, Weak};
use crate::stack::Stack;

/// Whether a program may know, after such a call, that a command has ended.
pub fn may_reveal(entry: Entry) -> bool {
    use Entry::*;
    can_wait(entry)
        || matches!(
            entry,
            clGetEventInfo
                | clGetEventProfilingInfo
                | clMemBlockingFreeINTEL
                | clGetCommandBufferInfoKHR
                | clGetSemaphoreInfoKHR
        )
}

/// Whether such a call may wait for commands. Many drivers finish a queue that is released.
pub fn can_wait(entry: Entry) -> bool {
    use Entry::*;
    matches!(entry, clFinish | clWaitForEvents | clReleaseCommandQueue | clReleaseContext)
        || entry.parameters().iter().any(|(name, _)| *name == "blocking")
}

/// Proceeds, and gives a reference to the event of the command that the call has enqueued.
pub fn proceed_for_event(call: &mut Call) -> Option<Owned> {
    let given = call.args().new_event();
    if !given.is_null() {
        return call.succeeds().then(|| given.get().map(Owned::retain_event))?;
    }
    let mut own = Handle::NULL;
    let succeeded = call.with_new_event(&mut own, |call| call.succeeds());
    (succeeded && !own.is_null()).then(|| Owned::new(ObjectKind::Event, own))
}

/// A command, with what one feature has to remember about it.
pub struct Followed<T> {
    pub event: Owned,
    pub queue: Weak<Queue>,
    pub is_in_order: bool,
    pub thread: u32,
    pub entry: Entry,
    pub stack: Stack,
    facts: T,
}

impl<T> Deref for Followed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.facts
    }
}

impl<T> Followed<T> {
    pub fn status(&self) -> i32 {
        query::event_status(self.event.handle())
    }

    /// A released queue's commands are given up, since their events would keep it from being destroyed.
    fn is_over(&self) -> bool {
        self.queue.remembered().is_none_or(|queue| queue.is_released()) || self.status() <= cl::CL_COMPLETE
    }
}

/// The queue, the thread and whether the queue is in order. Only one thread's commands are surely in the queue's order.
type Source = (ObjectId, u32, bool);

/// The commands that one feature follows. No lock is held while the driver is asked about them.
pub struct Ledger<T> {
    lists: Mutex<BTreeMap<Source, CommandList<Followed<T>>>>,
    count: AtomicUsize,
}

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Ledger { lists: Mutex::default(), count: AtomicUsize::new(0) }
    }
}

impl<T> Ledger<T> {
    #[inline]
    pub fn count(&self) -> usize {
        self.count.load(Acquire)
    }

    /// Whether to sweep although the program has not waited, to keep the ledger small.
    pub fn is_crowded(&self) -> bool {
        let count = self.count();
        count >= 64 && count.is_power_of_two()
    }

    /// Follows the command that `call` has enqueued.
    pub fn add(&self, call: &Call, event: Owned, facts: T) {
        let Some(queue) = call.queue() else { return };
        let (thread, entry, stack) = (call.thread.id(), call.entry(), call.stack);
        let is_in_order = queue.is_in_order();
        let command = Followed { event, queue: queue.weak(), is_in_order, thread, entry, stack, facts };
        let mut lists = self.lists.lock();
        lists.entry((queue.id(), thread, is_in_order)).or_default().push(Arc::new(command));
        self.count.fetch_add(1, Release);
    }

    pub fn matching(&self, test: impl Fn(&Followed<T>) -> bool) -> Vec<Arc<Followed<T>>> {
        if self.count() == 0 {
            return Vec::new();
        }
        self.lists
            .lock()
            .values()
            .flat_map(CommandList::iter)
            .filter(|command| test(command))
            .cloned()
            .collect()
    }

    /// Takes out the commands that are over. Each stays visible until `settle` has returned for it, so
    /// a second thread that sweeps meanwhile settles it too, and cannot overtake the first.
    #[inline]
    pub fn sweep(&self, mut settle: impl FnMut(&Followed<T>)) {
        if self.count() == 0 {
            return;
        }
        let sources: Vec<Source> = self.lists.lock().keys().copied().collect();
        for source in &sources {
            command_list::sweep(
                || MutexGuard::try_map(self.lists.lock(), |lists| lists.get_mut(source)).ok(),
                source.2,
                |command| command.is_over().then(|| settle(command)).is_some(),
                |_| _ = self.count.fetch_sub(1, Release),
            );
        }
        self.lists.lock().retain(|_, list| list.count() > 0);
    }
}
