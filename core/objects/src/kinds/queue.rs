//! Queues, and the commands in them that are not known to have finished.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::time::Duration;

use clgdb_api::Entry;
use clgdb_driver::{Owned, query};
use clgdb_model::object::{CommandDetail, Detail, ObjectId, ObjectKind};
use clgdb_sys::cpu::prefetch;
use opencl_sys as cl;
use parking_lot::RwLock;
use smallvec::SmallVec;

use super::device::Device;
use super::event::{self, Event, Failure};
use super::holdup::Holdup;
use crate::command_list::CommandList;
use crate::object_type;
use crate::publish::Field;
use crate::registry::{Mark, Object, Typed, Weak};
use crate::stack::Stack;
use crate::sync::Locked;

/// A driver may call the application from an enqueue, so no thread waits longer than this for its turn.
pub(crate) const TURN_TIME: Duration = Duration::from_millis(100);

object_type!(Queue: ObjectKind::Queue);

#[derive(Default)]
pub(crate) struct QueueState {
    pub pending: CommandList<Pending>,
    /// How many were left in `pending` when the driver was last asked about them.
    pub left_at_last_poll: usize,
    /// The user events for which some command in the queue waits.
    pub holdup_of_all: Holdup,
    pub holdup_of_last_barrier: Holdup,
    /// Keeps other threads' commands from between the two markers of a launch on the engine.
    turnstile: Arc<RwLock<()>>,
    last_pause: Option<usize>,
    companion: Option<Arc<Owned>>,
    /// Buffers of the library's own that wait for their next use, with their sizes.
    spare_buffers: Vec<(u64, Owned)>,
    /// The status of a launch that could not finish, and that has no event to tell the application.
    pub untold_failure: Option<i32>,
    given_properties: Vec<usize>,
}

/// A command that is not known to have finished.
pub struct Pending {
    pub entry: Entry,
    pub stack: Stack,
    pub waits_for: SmallVec<[Weak<Event>; 2]>,
    /// What a debugger reads. It is this command's only while the command is in its queue's list.
    pub(crate) record: Object,
    /// The event that the application got.
    pub(crate) visible: Option<Weak<Event>>,
    pub(crate) kernel: Option<ObjectId>,
    pub(crate) writes: SmallVec<[ObjectId; 2]>,
    /// `None` while a blocking call is in the driver.
    pub(crate) event: Option<Owned>,
    pub(crate) failure: Option<Failure>,
    pub(crate) is_on_engine: bool,
    /// Whether it may wait for the application's next steps, as a native kernel or a semaphore can.
    pub(crate) is_open_ended: bool,
    /// Set when it is found to have ended.
    pub(crate) final_status: AtomicI32,
}

impl Pending {
    pub(crate) fn publish(&self) {
        self.record.publish(&Detail::Command(CommandDetail {
            event: self.visible.map(|event| event.id),
            kernel: self.kernel,
            waits_for: self.waits_for.iter().map(|event| event.id).collect(),
            writes: self.writes.to_vec(),
        }));
    }

    /// Asks the driver.
    #[inline]
    pub(crate) fn status(&self) -> i32 {
        let status = self.event.as_ref().map_or(cl::CL_RUNNING, |event| query::event_status(event.handle()));
        self.own_failure().filter(|_| status == cl::CL_COMPLETE).unwrap_or(status)
    }

    /// The status of a launch that the engine could not finish.
    #[inline]
    pub(crate) fn own_failure(&self) -> Option<i32> {
        self.failure.as_ref()?.get().copied()
    }

    #[inline]
    pub(crate) fn set_status(&self, status: i32) {
        self.visible
            .and_then(Weak::remembered)
            .inspect(|visible| event::set_status(visible.object(), status));
        event::set_status(self.record, status);
    }
}

/// The memory of a thread's retired commands. Allocating each anew would also slow down the driver's own allocations.
#[derive(Default)]
pub(crate) struct SpareCommands(RefCell<Vec<Arc<Pending>>>);

impl SpareCommands {
    const MOST: usize = 1024;

    #[inline]
    pub fn keep(&self, mut command: Arc<Pending>) {
        let Some(own) = Arc::get_mut(&mut command) else { return };
        (own.event, own.failure) = (None, None);
        let mut spares = self.0.borrow_mut();
        if spares.len() < Self::MOST {
            spares.push(command);
        }
    }

    #[inline(always)]
    pub fn fill(&self, command: Pending) -> Arc<Pending> {
        let mut spares = self.0.borrow_mut();
        let Some(mut spare) = spares.pop() else { return Arc::new(command) };
        spares.last().inspect(|next| prefetch::<{ size_of::<Pending>().div_ceil(64) + 1 }, Pending>(next));
        *Arc::get_mut(&mut spare).expect("nothing else has a spare") = command;
        spare
    }
}

impl Queue {
    pub(crate) fn describe(self, device: Option<Device>, properties: u64) {
        self.record().parent.set(device.map_or(0, |device| device.id().pack()));
        self.record().flags.set(properties);
        self.object().0.device.set(device.map(|device| device.object().0));
        self.set_state(QueueState::default());
    }

    #[inline]
    pub(crate) fn state(self) -> Option<Locked<QueueState>> {
        self.lock_state()
    }

    #[inline]
    pub fn device(self) -> Option<Device> {
        self.object().0.device.get().map(|slot| Device::wrap(Object(slot)))
    }

    /// Its `cl_command_queue_properties`, as the application knows them.
    #[inline]
    pub fn properties(self) -> u64 {
        self.record().flags.get()
    }

    #[inline]
    pub fn is_in_order(self) -> bool {
        self.properties() & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Whether it has a command that is not known to have ended.
    pub fn has_commands(self) -> bool {
        self.state().is_some_and(|state| state.pending.count() > 0)
    }

    /// Whether the driver times its commands, for the application or for clgdb.
    pub fn is_timed(self) -> bool {
        self.properties() & cl::CL_QUEUE_PROFILING_ENABLE != 0 || self.is_secretly_profiled()
    }

    pub fn is_secretly_profiled(self) -> bool {
        self.has(Mark::SecretlyProfiled)
    }

    /// Notes that only clgdb has asked for profiling. `given` is the application's own list of properties.
    pub fn hide_profiling(self, given: Vec<usize>) {
        self.record().flags.set(self.properties() & !cl::CL_QUEUE_PROFILING_ENABLE);
        self.mark(Mark::SecretlyProfiled);
        if let Some(mut state) = self.state() {
            state.given_properties = given;
        }
    }

    /// The list from [`hide_profiling`](Queue::hide_profiling).
    pub fn given_properties(self) -> Vec<usize> {
        self.state().map_or_else(Vec::new, |state| state.given_properties.clone())
    }

    /// Oldest first.
    pub(crate) fn pending(self) -> Vec<Arc<Pending>> {
        self.state().map_or_else(Vec::new, |state| state.pending.iter().cloned().collect())
    }

    /// An in-order queue of the library's own, for the same device.
    pub fn companion(self) -> Result<Arc<Owned>, i32> {
        if let Some(companion) = self.state().and_then(|state| state.companion.clone()) {
            return Ok(companion);
        }
        let (context, device) = self.context().zip(self.device()).ok_or(cl::CL_INVALID_COMMAND_QUEUE)?;
        let new = Arc::new(clgdb_driver::create_queue(context.handle(), device.handle())?);
        let _replaced = self.state().and_then(|mut state| state.companion.replace(new.clone()));
        Ok(new)
    }

    pub fn take_spare_buffers(self) -> Vec<(u64, Owned)> {
        self.state().map(|mut state| std::mem::take(&mut state.spare_buffers)).unwrap_or_default()
    }

    pub fn keep_spare_buffers(self, buffers: Vec<(u64, Owned)>) {
        let _replaced = self.state().map(|mut state| std::mem::replace(&mut state.spare_buffers, buffers));
    }

    /// Drops its companion and its spare buffers. Tells whether that freed any memory.
    pub(crate) fn drop_own_objects(self) -> bool {
        let _companion = self.state().and_then(|mut state| state.companion.take());
        !self.take_spare_buffers().is_empty()
    }

    /// Runs `enqueue` while no other thread enqueues on this queue.
    pub fn without_interruption<T>(self, enqueue: impl FnOnce() -> T) -> T {
        let turnstile = self.turnstile();
        let _alone = turnstile.try_write_for(TURN_TIME);
        enqueue()
    }

    pub(crate) fn turnstile(self) -> Arc<RwLock<()>> {
        self.state().map(|state| state.turnstile.clone()).unwrap_or_default()
    }

    /// The number of the pause for the engine with which the queue ends, if it does.
    pub fn last_pause(self) -> Option<usize> {
        self.state()?.last_pause
    }

    pub fn set_last_pause(self, number: Option<usize>) {
        if let Some(mut state) = self.state() {
            state.last_pause = number;
        }
    }
}

impl Event {
    /// `None` for a user event.
    #[inline]
    pub fn queue(self) -> Option<Queue> {
        self.keeper()?.cast()
    }
}
