//! One work-item's stack and progress. It can pause on one thread, and go on on another.

use std::cell::{Cell, UnsafeCell};
use std::ops::Range;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use clgdb_model::shared::ItemRecord;
use clgdb_model::stepping::{Id, ItemState};
use clgdb_runtime::Item;
use clgdb_runtime::execution::{ItemStatus, Stack};
use corosensei::{Coroutine, Yielder};

use super::marker::Pose;
use super::stage::{self, Stage};

/// More than the frames of the switch itself take, below the last variable that [`Lane::pause`] sees.
const SWITCH_BYTES: usize = 2048;
/// In [`Lane::stepped`]: no lane.
pub const NO_LANE: usize = usize::MAX;

/// Why a lane has given control back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It waits or has finished, as its item's state tells.
    ForOthers,
    /// It has run up to its first line.
    Primed,
    /// It is about to stop, so its group needs threads.
    ToBeShown,
    /// The group is given up.
    Abandon,
}

pub struct Lane {
    index: usize,
    stack: Stack,
    coroutine: UnsafeCell<Option<Coroutine<(), Pause, (), Stack>>>,
    yielder: Cell<*const Yielder<(), Pause>>,
    stage: Cell<*const ()>,
    item: Cell<*const Item>,
    record: Cell<*const ItemRecord<AtomicU64>>,
    /// The first lane of the group whose thread the debugger steps while it waits.
    stepped: Arc<AtomicUsize>,
    id: Cell<Id>,
    /// The probes that it has come to.
    steps: Cell<u64>,
    barriers: Cell<u64>,
    /// At its last probe.
    pose: Cell<Pose>,
    /// The frame of its kernel, or 0 before the first probe.
    outermost_frame: Cell<usize>,
    /// All the kernel's variables are below this address, even the parameters that its caller has pushed.
    highest: Cell<usize>,
    /// While it is paused, nothing below this address is in use.
    lowest: Cell<usize>,
    pub paused_for: Cell<Pause>,
}

impl Lane {
    pub fn new(index: usize, stack: Stack, stepped: Arc<AtomicUsize>) -> Lane {
        Lane {
            index,
            stack,
            coroutine: None.into(),
            yielder: Cell::new(null()),
            stage: Cell::new(null()),
            item: Cell::new(null()),
            record: Cell::new(null()),
            stepped,
            id: Cell::default(),
            steps: Cell::new(0),
            barriers: Cell::new(0),
            pose: Cell::default(),
            outermost_frame: Cell::new(0),
            highest: Cell::new(0),
            lowest: Cell::new(0),
            paused_for: Cell::new(Pause::ForOthers),
        }
    }

    /// Starts over as `item`.
    ///
    /// # Safety
    /// The lane must not be running. It and the three others must stay in place while it is in use.
    pub unsafe fn begin(&self, stage: &Stage, item: &Item, record: &ItemRecord<AtomicU64>) {
        // SAFETY: the item runs on this stack alone.
        unsafe { item.attach(&self.stack, (stage::on_pause, 0)) };
        self.stage.set(std::ptr::from_ref(stage).cast());
        self.item.set(item);
        self.record.set(record);
        self.id.set(item.global_id());
        self.steps.set(0);
        self.barriers.set(0);
        self.outermost_frame.set(0);
        let lane = std::ptr::from_ref(self);
        let body = move |yielder: &Yielder<(), Pause>, ()| {
            // SAFETY: the caller's promise.
            let lane = unsafe { &*lane };
            lane.yielder.set(yielder);
            lane.highest.set(stack_pointer());
            // SAFETY: this is the item's stack.
            unsafe { lane.item().run() };
        };
        // SAFETY: the lane is not running, so nothing else uses its coroutine.
        let coroutine = unsafe { &mut *self.coroutine.get() };
        abandon(coroutine);
        *coroutine = Some(Coroutine::with_stack(self.stack.clone(), body));
    }

    pub fn item(&self) -> &Item {
        // SAFETY: the promise of `begin`.
        unsafe { &*self.item.get() }
    }

    fn record(&self) -> &ItemRecord<AtomicU64> {
        // SAFETY: the promise of `begin`.
        unsafe { &*self.record.get() }
    }

    /// Runs it on the calling thread until it pauses.
    #[inline]
    pub fn resume(&self) {
        self.item().enter();
        stage::CURRENT.set(self.stage.get());
        // SAFETY: the stage runs one lane at a time, and a lane never resumes itself.
        let coroutine = unsafe { &mut *self.coroutine.get() };
        let pause = coroutine.as_mut().and_then(|coroutine| coroutine.resume(()).as_yield());
        if pause.is_none() {
            self.outermost_frame.set(0);
        }
        self.paused_for.set(pause.unwrap_or(Pause::ForOthers));
        stage::CURRENT.set(null());
    }

    /// Called on its own stack.
    #[inline(never)]
    pub fn pause(&self, why: Pause) {
        self.lowest.set(std::hint::black_box(&raw const why) as usize - SWITCH_BYTES);
        // SAFETY: the yielder lives at the top of this very stack.
        unsafe { &*self.yielder.get() }.suspend(why);
    }

    /// Called on its own stack, once the kernel's frame is gone.
    pub fn end(&self) {
        self.outermost_frame.set(0);
        self.item().status.set(ItemStatus::Done);
        self.pause(Pause::ForOthers);
    }

    /// Makes the calling thread stand for this work-item in the debugger.
    pub fn adopt(&self) {
        self.item().enter();
        let record = self.record();
        // SAFETY: it has no arguments, and cannot fail.
        record.thread.store(unsafe { libc::gettid() } as u64, Relaxed);
        record.id.iter().zip(self.id()).for_each(|(word, part)| word.store(part, Relaxed));
        self.publish(false);
    }

    pub fn publish(&self, is_running: bool) {
        let state = match self.item().status.get() {
            _ if is_running => ItemState::Running,
            ItemStatus::Done => ItemState::Finished,
            ItemStatus::Waiting(_) => ItemState::AtBarrier,
            _ if self.steps() == 0 => ItemState::NotStarted,
            // It has been let through, and has not had its turn yet.
            ItemStatus::Ready if self.barriers() > 0 && self.paused_for.get() == Pause::ForOthers => {
                ItemState::AtBarrier
            }
            ItemStatus::Ready | ItemStatus::Spinning => ItemState::Waiting,
        };
        self.record().state.store(state as u64, Relaxed);
        self.record().site.store(self.pose().map_or(0, |pose| pose.marker.site() as u64), Relaxed);
        self.record().marker.store(self.pose().map_or(0, |pose| pose.marker.address() as u64), Relaxed);
        let frames = self.pose().map_or(0..0, |pose| pose.stack..self.highest.get());
        self.record().frames_start.store(frames.start as u64, Relaxed);
        self.record().frames_end.store(frames.end as u64, Relaxed);
    }

    #[inline]
    pub fn arrive(&self, pose: &Pose) {
        self.pose.set(pose.copied());
        if self.outermost_frame.get() == 0 {
            self.outermost_frame.set(pose.frame);
        }
    }

    #[inline]
    pub fn count_step(&self) {
        self.steps.set(self.steps.get() + 1);
    }

    pub fn count_barrier(&self) {
        self.barriers.set(self.barriers.get() + 1);
    }

    #[inline]
    pub fn id(&self) -> Id {
        self.id.get()
    }

    #[inline]
    pub fn steps(&self) -> u64 {
        self.steps.get()
    }

    pub fn barriers(&self) -> u64 {
        self.barriers.get()
    }

    pub fn stack(&self) -> Range<usize> {
        self.stack.range.clone()
    }

    #[inline]
    pub fn outermost_frame(&self) -> usize {
        self.outermost_frame.get()
    }

    /// `None` while it has no frame of a kernel.
    pub fn pose(&self) -> Option<Pose> {
        (self.outermost_frame() != 0).then(|| self.pose.get())
    }

    /// Lets `work` overwrite the frames between the paused lane's pose and its pause.
    pub fn keeping_inner_frames(&self, work: impl FnOnce()) {
        let (start, length) = (self.lowest.get() as *mut u8, self.pose.get().stack - self.lowest.get());
        // SAFETY: the bytes are on the lane's stack, which is at rest until this thread resumes it.
        let kept = unsafe { std::slice::from_raw_parts(start, length) }.to_vec();
        work();
        // SAFETY: as above.
        unsafe { start.copy_from(kept.as_ptr(), length) };
    }

    /// The other lanes that wait on this line see the same sign of a step, but later.
    pub fn note_stepped(&self) {
        _ = self.stepped.compare_exchange(NO_LANE, self.index, Relaxed, Relaxed);
    }
}

#[inline(always)]
fn stack_pointer() -> usize {
    let address;
    // SAFETY: it only reads a register.
    unsafe { std::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags)) };
    address
}

fn abandon(coroutine: &mut Option<Coroutine<(), Pause, (), Stack>>) {
    if let Some(mut coroutine) = coroutine.take() {
        // SAFETY: a lane rests only in a probe or at a barrier, where it has nothing to drop.
        unsafe { coroutine.force_reset() };
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        abandon(self.coroutine.get_mut());
    }
}
