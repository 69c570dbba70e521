//! Follows chosen commands until they end, and knows the calls by which a program can learn of that.

use std::collections::BTreeMap;
use std::ops::{Bound, Deref};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use clgdb_api::{Entry, Handle, Ptr};
use clgdb_model::object::{ObjectId, ObjectKind};
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::call::Call;
use crate::driver::{Owned, query};
use crate::publish::Field;
use crate::registry::{Object, ObjectRef};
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

/// Whether the call is a transfer or a map that returns before it is done.
pub fn is_non_blocking(call: &Call) -> bool {
    call.word("blocking") == Some(0)
}

pub fn is_in_order(queue: &Object) -> bool {
    queue.record.flags.get() & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

/// Waits for a command that has been flushed, and gives its status; `None` if it takes too long.
/// OpenCL's own wait has no time limit, and some drivers call back late.
pub fn wait_at_most(event: Handle, time: Duration) -> Option<i32> {
    const SHORT: Duration = Duration::from_micros(200);
    let began = Instant::now();
    loop {
        match (query::event_status(event), began.elapsed()) {
            (status @ ..=cl::CL_COMPLETE, _) => return Some(status),
            (_, waited) if waited > time => return None,
            (_, waited) if waited < SHORT => std::thread::yield_now(),
            (_, waited) => std::thread::sleep((waited / 16).min(Duration::from_millis(5))),
        }
    }
}

/// Proceeds, and gives a reference to the event of the command that the call has enqueued.
pub fn proceed_for_event(call: &mut Call) -> Option<Owned> {
    let index = call.position("event")?;
    // SAFETY: the parameter's name says what the word is.
    let given = unsafe { Ptr::<Handle>::at(call.args.words()[index]) };
    if !given.is_null() {
        return call.succeeds().then(|| given.get().map(Owned::retain_event))?;
    }
    let mut own = Handle::NULL;
    // SAFETY: `own` outlives the call.
    let succeeded = unsafe { call.with_word(index, &raw mut own as usize, Call::succeeds) };
    (succeeded && !own.is_null()).then(|| Owned::new(ObjectKind::Event, own))
}

/// A command, with what one feature has to remember about it.
pub struct Followed<T> {
    pub event: Owned,
    pub queue: ObjectRef,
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
        self.queue.record().is_none_or(|queue| queue.record.released.get() != 0)
            || self.status() <= cl::CL_COMPLETE
    }
}

/// The queue, the thread and a serial number. Only one thread's commands are surely in the queue's order.
type Place = (ObjectId, u32, u64);

/// The commands that one feature follows. No lock is held while the driver is asked about them.
pub struct Ledger<T> {
    commands: Mutex<BTreeMap<Place, Arc<Followed<T>>>>,
    count: AtomicUsize,
}

impl<T> Ledger<T> {
    pub const fn new() -> Ledger<T> {
        Ledger { commands: Mutex::new(BTreeMap::new()), count: AtomicUsize::new(0) }
    }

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
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let Some(queue) = call.subject() else { return };
        let (thread, entry, stack) = (call.thread.id(), call.entry(), call.stack);
        let is_in_order = is_in_order(queue);
        let command = Followed { event, queue: queue.weak(), is_in_order, thread, entry, stack, facts };
        let mut commands = self.commands.lock();
        commands.insert((queue.id(), thread, SERIAL.fetch_add(1, Relaxed)), Arc::new(command));
        self.count.store(commands.len(), Release);
    }

    pub fn matching(&self, test: impl Fn(&Followed<T>) -> bool) -> Vec<Arc<Followed<T>>> {
        if self.count() == 0 {
            return Vec::new();
        }
        self.commands.lock().values().filter(|command| test(command)).cloned().collect()
    }

    /// Takes out the commands that are over. Each stays visible until `settle` has returned for it, so
    /// a second thread that sweeps meanwhile settles it too, and cannot overtake the first.
    #[inline]
    pub fn sweep(&self, mut settle: impl FnMut(&Followed<T>)) {
        let mut after = Bound::Unbounded;
        while self.count() > 0
            && let Some((place, command)) = self.next(after)
        {
            after = Bound::Excluded(place);
            if command.is_over() {
                settle(&command);
                let mut commands = self.commands.lock();
                commands.remove(&place);
                self.count.store(commands.len(), Release);
            } else if command.is_in_order {
                after = Bound::Excluded((place.0, place.1, u64::MAX));
            }
        }
    }

    fn next(&self, after: Bound<Place>) -> Option<(Place, Arc<Followed<T>>)> {
        let commands = self.commands.lock();
        commands.range((after, Bound::Unbounded)).next().map(|(place, command)| (*place, command.clone()))
    }
}
