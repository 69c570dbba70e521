//! One work-item's stack and progress. The work-item can pause on one thread, and continue on another.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use clgdb_model::shared::ItemRecord;
use clgdb_model::stepping::{Id, ItemState};
use clgdb_runtime::Item;
use clgdb_runtime::execution::{ItemStatus, Stack};
use clgdb_sys::fiber::{Context, stack_pointer};
use clgdb_sys::line_marker::KernelFrame;
use clgdb_sys::thread;

thread_local! {
    /// The owner of the fiber that runs on this thread.
    static RUNNING_OWNER: Cell<*const ()> = const { Cell::new(null()) };
}

/// In [`ItemFiber::stepped`]: no fiber.
pub const NO_FIBER: usize = usize::MAX;

/// Why a fiber has given control back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseReason {
    /// The work-item waits or has finished, as its status tells.
    ForOthers,
    /// The work-item has run up to its first line.
    AtFirstLine,
    /// The work-item is about to stop, so it needs a thread.
    ToBeShown,
    /// The group is given up.
    Abandon,
}

pub struct ItemFiber {
    index: usize,
    stack: Stack,
    own_context: Context,
    resumer_context: Context,
    owner: Cell<*const ()>,
    item: Cell<*const Item>,
    record: Cell<*const ItemRecord<AtomicU64>>,
    /// The first fiber of the group whose thread the debugger steps while it waits.
    stepped: Arc<AtomicUsize>,
    id: Cell<Id>,
    /// How many probes the work-item has come to, and how many barriers.
    steps: Cell<u64>,
    barriers: Cell<u64>,
    /// The registers at the last probe.
    frame: Cell<KernelFrame>,
    /// The kernel's own frame pointer, or 0 before the first probe.
    outermost_frame: Cell<usize>,
    /// All the kernel's variables are below this address, even the parameters that its caller has pushed.
    highest: Cell<usize>,
    pub paused_for: Cell<PauseReason>,
}

impl ItemFiber {
    pub fn new(index: usize, stack: Stack, stepped: Arc<AtomicUsize>) -> ItemFiber {
        ItemFiber {
            index,
            stack,
            own_context: Context::default(),
            resumer_context: Context::default(),
            owner: Cell::new(null()),
            item: Cell::new(null()),
            record: Cell::new(null()),
            stepped,
            id: Cell::default(),
            steps: Cell::new(0),
            barriers: Cell::new(0),
            frame: Cell::default(),
            outermost_frame: Cell::new(0),
            highest: Cell::new(0),
            paused_for: Cell::new(PauseReason::ForOthers),
        }
    }

    /// Starts over as `item`. Frames left on the stack are not unwound: a paused fiber has nothing to drop.
    /// `on_wait` is called on this stack whenever the work-item waits for others.
    ///
    /// # Safety
    /// The fiber must not be running. The fiber, `item` and `record` must stay in place while it is in use.
    pub unsafe fn begin(
        &self,
        owner: *const (),
        item: &Item,
        record: &ItemRecord<AtomicU64>,
        on_wait: fn(usize),
    ) {
        // SAFETY: nothing runs on the stack, and the item will run there alone.
        unsafe {
            item.attach(&self.stack, (on_wait, 0));
            self.own_context.prepare(self.stack.range.end, enter);
        }
        self.owner.set(owner);
        self.item.set(item);
        self.record.set(record);
        self.id.set(item.global_id());
        self.steps.set(0);
        self.barriers.set(0);
        self.outermost_frame.set(0);
    }

    pub fn item(&self) -> &Item {
        // SAFETY: the promise of `begin`.
        unsafe { &*self.item.get() }
    }

    fn record(&self) -> &ItemRecord<AtomicU64> {
        // SAFETY: the promise of `begin`.
        unsafe { &*self.record.get() }
    }

    /// Tells the calling thread that this fiber is the one that runs on it.
    #[inline]
    pub fn make_current(&self) {
        self.item().enter();
        RUNNING_OWNER.set(self.owner.get());
    }

    /// Runs the work-item on the calling thread until it pauses.
    ///
    /// # Safety
    /// The fiber must have begun, and be neither running nor done.
    #[inline]
    pub unsafe fn resume(&self) {
        self.make_current();
        // SAFETY: the caller's promise.
        unsafe { self.resumer_context.switch_to(&self.own_context, std::ptr::from_ref(self) as usize) };
        RUNNING_OWNER.set(null());
    }

    /// Gives control back to the caller of [`ItemFiber::resume`].
    ///
    /// # Safety
    /// The caller must be running on this fiber.
    #[inline(never)]
    pub unsafe fn pause(&self, why: PauseReason) {
        self.paused_for.set(why);
        // SAFETY: the fiber is running, so its resumer is suspended.
        unsafe { self.own_context.switch_to(&self.resumer_context, 0) };
    }

    /// Ends the work-item, once the kernel's frame is gone.
    ///
    /// # Safety
    /// As for [`ItemFiber::pause`].
    pub unsafe fn end(&self) -> ! {
        self.outermost_frame.set(0);
        self.item().status.set(ItemStatus::Done);
        // SAFETY: the caller's promise.
        unsafe { self.pause(PauseReason::ForOthers) };
        unreachable!("a work-item that is done is never resumed")
    }

    /// Makes the calling thread stand for this work-item in the debugger.
    pub fn adopt(&self) {
        self.item().enter();
        self.introduce(thread::id().into());
    }

    /// Tells the debugger of the work-item, and of its thread unless that is 0.
    pub fn introduce(&self, thread: u64) {
        let record = self.record();
        record.thread.store(thread, Relaxed);
        record.id.iter().zip(self.id()).for_each(|(word, part)| word.store(part, Relaxed));
        self.publish(false);
    }

    /// Tells the debugger where the work-item stands.
    pub fn publish(&self, is_running: bool) {
        let state = match self.item().status.get() {
            _ if is_running => ItemState::Running,
            ItemStatus::Done => ItemState::Finished,
            ItemStatus::Waiting(_) => ItemState::AtBarrier,
            _ if self.steps() == 0 => ItemState::NotStarted,
            // The work-item has been let through, and has not had its turn yet.
            ItemStatus::Ready if self.barriers() > 0 && self.paused_for.get() == PauseReason::ForOthers => {
                ItemState::AtBarrier
            }
            ItemStatus::Ready | ItemStatus::Spinning | ItemStatus::InStep(_) => ItemState::Waiting,
        };
        self.record().state.store(state as u64, Relaxed);
        self.record().site.store(self.frame().map_or(0, |frame| frame.marker.site() as u64), Relaxed);
        self.record().marker.store(self.frame().map_or(0, |frame| frame.marker.address() as u64), Relaxed);
        let frames = self.frame().map_or(0..0, |frame| frame.stack..self.highest.get());
        self.record().frames_start.store(frames.start as u64, Relaxed);
        self.record().frames_end.store(frames.end as u64, Relaxed);
    }

    #[inline]
    pub fn arrive(&self, frame: &KernelFrame) {
        self.frame.set(frame.copied());
        if self.outermost_frame.get() == 0 {
            self.outermost_frame.set(frame.base);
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

    /// `None` before the first probe, and after the kernel's end.
    pub fn frame(&self) -> Option<KernelFrame> {
        (self.outermost_frame() != 0).then(|| self.frame.get())
    }

    /// Lets `work` overwrite the frames between the paused fiber's last probe and its pause.
    pub fn keeping_inner_frames(&self, work: impl FnOnce()) {
        let lowest = self.own_context.stack_pointer();
        let (start, length) = (lowest as *mut u8, self.frame.get().stack - lowest);
        // SAFETY: the bytes are on the fiber's stack, which is at rest until this thread resumes it.
        let kept = unsafe { std::slice::from_raw_parts(start, length) }.to_vec();
        work();
        // SAFETY: as above.
        unsafe { start.copy_from(kept.as_ptr(), length) };
    }

    /// The other fibers that wait on this line see the same sign of a step, but later.
    pub fn note_stepped(&self) {
        _ = self.stepped.compare_exchange(NO_FIBER, self.index, Relaxed, Relaxed);
    }
}

/// The `owner` that the fiber on this thread was begun with, or null if none runs.
#[inline]
pub fn running_owner() -> *const () {
    RUNNING_OWNER.get()
}

unsafe extern "C" fn enter(fiber: usize) -> ! {
    // SAFETY: `resume` passes the fiber's address, and this is the fiber's own stack.
    unsafe {
        let fiber = &*(fiber as *const ItemFiber);
        fiber.highest.set(stack_pointer());
        fiber.item().run();
        fiber.end()
    }
}
