//! One work-item, and how it waits for others.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_kernel_abi::group::Group;
use clgdb_kernel_abi::item::{CallPath, ItemHeader};
use clgdb_kernel_abi::object::WIDEST_ALIGNMENT;

use super::{Checker, Stack, Worker};
use crate::launch::Aborted;

thread_local! {
    static CURRENT: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

/// A work-item that polls lets the others run this often, even when it sees changes.
const POLLS_PER_TURN: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    pub site: u32,
    pub calls: CallPath,
    /// Tells the iterations of the loops around it apart.
    pub turns: u32,
    /// `CLK_LOCAL_MEM_FENCE` and its kin.
    pub fences: u32,
    pub is_sub_group: bool,
    /// Part of a sub-group may pass this barrier.
    pub is_shuffle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemStatus {
    Ready,
    /// The work-item gave way after seeing the same value twice.
    Spinning,
    Waiting(Barrier),
    /// In lock-step, it waits at this position until it is among its sub-group's earliest.
    InStep(u64),
    Done,
}

/// How a work-item gives control back to whatever resumed it: a function, and its argument.
pub type Suspend = (unsafe fn(usize), usize);

/// One work-item. If the compiled code loops over the group, one `Item` stands for each in turn.
#[repr(C, align(128))]
pub struct Item<C: Checker> {
    /// Compiled code uses the header, which must come first.
    header: ItemHeader,
    pub status: Cell<ItemStatus>,
    pub(super) suspend: Cell<Suspend>,
    pub checks: C::ItemState,
    /// In a shuffle, the member of the sub-group that this work-item has yet to read from.
    pub(super) partner: Cell<Option<u32>>,
    pub(super) worker: *const Worker<'static, C>,
    /// In lock-step, how many calls deep it is.
    pub(super) depth: Cell<u32>,
    /// The counter and the value that its next step compares with the others'.
    pub(super) observed: Cell<Option<(usize, u64)>>,
    /// In rounds, how many frames the last group has left at the kernel's start.
    pub(super) ready_frames: Cell<usize>,
    stack: Cell<(u64, u64)>,
    polls: Cell<u32>,
    /// The last value that a poll read, at each of a few sites.
    polled: [Cell<u64>; 4],
    /// How many polls in a row have seen nothing new.
    pub(super) spins: Cell<u32>,
    /// A bit for the site of the last poll, and one for each site at which it has polled.
    pub(super) last_poll: Cell<u64>,
    pub(super) poll_sites: Cell<u64>,
}

impl<C: Checker> std::ops::Deref for Item<C> {
    type Target = ItemHeader;

    #[inline(always)]
    fn deref(&self) -> &ItemHeader {
        &self.header
    }
}

impl<C: Checker> Item<C> {
    pub(super) fn new(worker: *const Worker<'static, C>, group: *const Group) -> Self {
        Item {
            header: ItemHeader::new(group),
            status: Cell::new(ItemStatus::Done),
            suspend: Cell::new((|_| {}, 0)),
            checks: C::ItemState::default(),
            partner: Cell::new(None),
            worker,
            depth: Cell::new(0),
            observed: Cell::new(None),
            ready_frames: Cell::new(0),
            stack: Cell::default(),
            polls: Cell::new(0),
            polled: Default::default(),
            spins: Cell::new(0),
            last_poll: Cell::new(0),
            poll_sites: Cell::new(0),
        }
    }

    /// Makes this the work-item that compiled code on the calling thread belongs to.
    #[inline(always)]
    pub fn enter(&self) {
        CURRENT.set(std::ptr::from_ref(self).cast());
    }

    pub fn forget_current() {
        CURRENT.set(std::ptr::null());
    }

    /// The work-item that the calling thread last entered. Its worker may be gone.
    #[inline(always)]
    pub fn current() -> *const Self {
        CURRENT.get().cast()
    }

    pub fn worker(&self) -> &Worker<'_, C> {
        // SAFETY: the worker owns this item, and does not move.
        unsafe { &*self.worker }
    }

    /// Gives the work-item its stack, and its way to give control back.
    ///
    /// # Safety
    /// Until the work-item is done it must run on that stack alone, and `suspend` must be safe to call there.
    #[inline]
    pub unsafe fn attach(&self, stack: &Stack, suspend: Suspend) {
        self.stack.set((stack.range.start as u64, stack.range.end as u64));
        self.shadow_distance.set(stack.shadow.wrapping_sub(stack.range.start) as u64);
        self.frames.set(stack.range.start.next_multiple_of(WIDEST_ALIGNMENT) as u64);
        self.suspend.set(suspend);
    }

    pub fn stack(&self) -> Range<u64> {
        self.stack.get().0..self.stack.get().1
    }

    /// The stretch of the work-item's own private memory that holds this address: its frame, or its stack.
    pub fn private_memory_at(&self, address: u64) -> Option<Range<u64>> {
        let (worker, frames) = (self.worker(), self.frames.get());
        let Some(bytes) = worker.run.kernel.manifest().frame_bytes else {
            return Some(self.stack()).filter(|stack| stack.contains(&address));
        };
        let frame = |index: u64| frames + index * bytes;
        let own = frame(self.index.get())..frame(self.index.get() + 1);
        [own, frame(worker.group_size.get() as u64)..self.stack().end]
            .into_iter()
            .find(|it| it.contains(&address))
    }

    pub fn is_private(&self, address: u64) -> bool {
        self.private_memory_at(address).is_some()
    }

    /// Runs the kernel to its end.
    ///
    /// # Safety
    /// The caller must be on the stack that [`Item::attach`] was given.
    pub unsafe fn run(&self) {
        self.enter();
        let kernel = self.worker().run.kernel;
        match kernel.manifest().frame_bytes {
            // SAFETY: the caller's promise.
            Some(frame_bytes) => unsafe { self.run_rounds(frame_bytes) },
            None => (kernel.entry)(),
        }
        self.status.set(ItemStatus::Done);
    }

    /// The barrier at which the work-item waits, if any.
    pub fn barrier(&self) -> Option<Barrier> {
        if let ItemStatus::Waiting(barrier) = self.status.get() { Some(barrier) } else { None }
    }

    pub fn can_run(&self) -> bool {
        matches!(self.status.get(), ItemStatus::Ready | ItemStatus::Spinning)
    }

    #[inline(always)]
    pub(crate) fn give_way(&self, status: ItemStatus) {
        self.status.set(status);
        let (suspend, argument) = self.suspend.get();
        // SAFETY: the promise of `attach`.
        unsafe { suspend(argument) };
    }

    /// The work-item is about to access the host's own memory, outside every region. That cannot be undone, so a tentative
    /// run ends here, and the caller must own nothing.
    pub(crate) fn enter_host_memory(&self) {
        let run = self.worker().run;
        if !run.kernel.has_reached_host.load(Relaxed) {
            run.kernel.has_reached_host.store(true, Relaxed);
        }
        if run.is_tentative.load(Relaxed) {
            run.cancel_if_unordered();
            self.give_up(Aborted("it uses the host's own memory, so no group can run a second time".into()));
        }
    }

    /// Fails the launch, and [leaves the group](Item::leave_group).
    #[cold]
    pub(crate) fn give_up(&self, reason: Aborted) -> ! {
        self.worker().run.fail(reason);
        self.leave_group()
    }

    /// Ends the work-item's group at once. Nothing on the group's stacks is dropped.
    #[cold]
    pub(crate) fn leave_group(&self) -> ! {
        self.worker().items().iter().for_each(|item| item.status.set(ItemStatus::Done));
        self.give_way(ItemStatus::Done);
        unreachable!("a work-item that is done is never resumed")
    }

    #[inline(always)]
    pub(crate) fn wait(&self, fences: u32, is_sub_group: bool) {
        self.give_way(ItemStatus::Waiting(Barrier {
            site: self.site.get(),
            calls: self.calls.get(),
            turns: self.turns.get(),
            fences,
            is_sub_group,
            is_shuffle: false,
        }));
    }

    /// Waits to read from `partner`, or with none until all have read.
    pub(crate) fn shuffle(&self, partner: Option<u32>) {
        self.partner.set(partner);
        self.give_way(ItemStatus::Waiting(Barrier {
            site: self.site.get(),
            calls: CallPath::default(),
            turns: 0,
            fences: 0,
            is_sub_group: true,
            is_shuffle: true,
        }));
    }

    /// The work-item has read `value` from memory that another work-item may be about to change.
    pub(crate) fn poll(&self, value: u64) {
        self.polls.set(self.polls.get().wrapping_add(1));
        let is_new = self.polled[self.site.get() as usize % self.polled.len()].replace(value) != value;
        self.spins.set(if is_new { 0 } else { self.spins.get().saturating_add(1) });
        self.last_poll.set(1u64.rotate_left(self.site.get()));
        self.poll_sites.set(self.poll_sites.get() | self.last_poll.get());
        match is_new {
            true => self.worker().has_advanced.set(true),
            // A device need not let the awaited work-item run.
            false => self.worker().run.launch.make_final(),
        }
        if !is_new || self.polls.get().is_multiple_of(POLLS_PER_TURN) {
            self.worker().has_given_way.set(true);
            self.give_way(if is_new { ItemStatus::Ready } else { ItemStatus::Spinning });
        }
    }

    pub(super) fn restart(&self, local_id: [u64; 3], index: usize) {
        self.local_id.set([local_id[0], local_id[1], local_id[2], 0]);
        self.index.set(index as u64);
        self.status.set(ItemStatus::Ready);
        self.calls.take();
        self.turns.take();
        self.depth.take();
        C::begin_item(self);
        self.polls.set(0);
        self.spins.set(0);
        self.poll_sites.set(0);
        self.polled.iter().for_each(|seen| seen.set(u64::MAX));
    }

    pub fn global_id(&self) -> [u64; 3] {
        let (origin, local) = (self.worker().group.origin.get(), self.local_id.get());
        [0, 1, 2].map(|axis| origin[axis].wrapping_add(local[axis]))
    }
}
