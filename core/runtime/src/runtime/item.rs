//! One work-item, and how it waits for others.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_kernel_abi::item::{CallPath, ItemHeader};

use super::{Group, Worker};
use crate::Aborted;
use crate::checks::barriers::{self, Divergence};
use crate::checks::runaway::Runaway;

thread_local! {
    static CURRENT: Cell<*const Item> = const { Cell::new(std::ptr::null()) };
}

/// A work-item that polls lets the others run this often, even when it sees changes.
const POLLS_PER_TURN: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    pub site: u32,
    pub calls: CallPath,
    /// `CLK_LOCAL_MEM_FENCE` and its kin.
    pub fences: u32,
    pub is_sub_group: bool,
    /// Part of a sub-group may pass it.
    pub is_shuffle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It gave way after seeing the same value twice.
    Spinning,
    Waiting(Barrier),
    Done,
}

/// How a work-item gives control back to whatever resumed it: a function, and its argument.
pub type Pause = (fn(usize), usize);

/// Compiled code uses the header, which must come first. Where no work-item waits, one `Item` stands for each in turn.
#[repr(C, align(128))]
pub struct Item {
    header: ItemHeader,
    pub state: Cell<State>,
    pub pause: Cell<Pause>,
    /// What it must report when it goes on from its barrier.
    pub divergence: Cell<Option<Divergence>>,
    /// Its `index` and the site, when it last made an address from a value that is not to be trusted.
    pub tagged_address: Cell<Option<(u64, u32)>>,
    pub runaway: Runaway,
    /// In a shuffle, the member of its sub-group that it has yet to read from.
    pub(super) partner: Cell<Option<u32>>,
    pub(super) worker: *const Worker<'static>,
    stack: Cell<(u64, u64)>,
    polls: Cell<u32>,
    /// What it last saw, at each of a few sites.
    polled: [Cell<u64>; 4],
}

impl std::ops::Deref for Item {
    type Target = ItemHeader;

    #[inline(always)]
    fn deref(&self) -> &ItemHeader {
        &self.header
    }
}

impl Item {
    pub(super) fn new(worker: *const Worker<'static>, group: *const Group) -> Item {
        Item {
            header: ItemHeader::new(group),
            state: Cell::new(State::Done),
            pause: Cell::new((|_| {}, 0)),
            divergence: Cell::new(None),
            tagged_address: Cell::new(None),
            runaway: Runaway::default(),
            partner: Cell::new(None),
            worker,
            stack: Cell::default(),
            polls: Cell::new(0),
            polled: Default::default(),
        }
    }

    /// Makes this the work-item that compiled code on the calling thread belongs to.
    #[inline(always)]
    pub fn enter(&self) {
        CURRENT.set(self);
    }

    pub fn forget_current() {
        CURRENT.set(std::ptr::null());
    }

    pub fn current_pointer() -> *const Item {
        CURRENT.get()
    }

    /// For the functions that compiled code calls.
    pub fn current<'a>() -> &'a Item {
        // SAFETY: compiled code runs only after `enter`, and while its worker lives.
        unsafe { &*CURRENT.get() }
    }

    pub fn worker(&self) -> &Worker<'_> {
        // SAFETY: the worker owns this item, and does not move.
        unsafe { &*self.worker }
    }

    /// Must be called before it runs. The stack's shadow is as large, and starts at `shadow`.
    pub fn set_stack(&self, stack: Range<usize>, shadow: usize) {
        self.stack.set((stack.start as u64, stack.end as u64));
        self.shadow_distance.set(shadow.wrapping_sub(stack.start) as u64);
    }

    pub fn stack(&self) -> Range<u64> {
        self.stack.get().0..self.stack.get().1
    }

    /// Runs the kernel to its end, on the calling stack.
    pub fn run(&self) {
        self.enter();
        (self.worker().run.kernel.entry)();
        self.state.set(State::Done);
    }

    /// The one at which it waits, if any.
    pub fn barrier(&self) -> Option<Barrier> {
        if let State::Waiting(barrier) = self.state.get() { Some(barrier) } else { None }
    }

    pub fn can_run(&self) -> bool {
        matches!(self.state.get(), State::Ready | State::Spinning)
    }

    #[inline(always)]
    pub fn give_way(&self, state: State) {
        self.state.set(state);
        let (pause, argument) = self.pause.get();
        pause(argument);
    }

    /// It is about to access the host's own memory, outside every region. That cannot be undone, so a tentative
    /// run ends here, and the caller must own nothing.
    pub fn enter_host_memory(&self) {
        let run = self.worker().run;
        if !run.kernel.has_reached_host.load(Relaxed) {
            run.kernel.has_reached_host.store(true, Relaxed);
        }
        if run.is_tentative.load(Relaxed) {
            run.cancel_if_unordered();
            self.give_up(Aborted("it uses the host's own memory, so no group can run a second time".into()));
        }
    }

    /// Ends its group where it stands, and fails the launch. Nothing on its stack is dropped.
    #[cold]
    pub fn give_up(&self, reason: Aborted) -> ! {
        self.worker().run.fail(reason);
        self.worker().items().iter().for_each(|item| item.state.set(State::Done));
        self.give_way(State::Done);
        unreachable!("a work-item that is done is never resumed")
    }

    #[inline(always)]
    pub fn wait(&self, fences: u32, is_sub_group: bool) {
        self.give_way(State::Waiting(Barrier {
            site: self.site.get(),
            calls: self.calls.get(),
            fences,
            is_sub_group,
            is_shuffle: false,
        }));
        if let Some(divergence) = self.divergence.take() {
            barriers::report_divergence(self, divergence);
        }
    }

    /// Waits to read from `partner`, or with none until all have read.
    pub fn shuffle(&self, partner: Option<u32>) {
        self.partner.set(partner);
        self.give_way(State::Waiting(Barrier {
            site: self.site.get(),
            calls: CallPath::default(),
            fences: 0,
            is_sub_group: true,
            is_shuffle: true,
        }));
    }

    /// It has read `value` from memory that another work-item may be about to change.
    pub fn poll(&self, value: u64) {
        self.polls.set(self.polls.get().wrapping_add(1));
        let is_new = self.polled[self.site.get() as usize % self.polled.len()].replace(value) != value;
        if is_new {
            self.worker().has_advanced.set(true);
        }
        if !is_new || self.polls.get().is_multiple_of(POLLS_PER_TURN) {
            self.worker().has_given_way.set(true);
            self.give_way(if is_new { State::Ready } else { State::Spinning });
        }
    }

    pub(super) fn restart(&self, local_id: [u64; 3], index: usize) {
        self.local_id.set([local_id[0], local_id[1], local_id[2], 0]);
        self.index.set(index as u64);
        self.state.set(State::Ready);
        self.calls.take();
        self.divergence.set(None);
        self.tagged_address.set(None);
        self.runaway.restart();
        self.polls.set(0);
        self.polled.iter().for_each(|seen| seen.set(u64::MAX));
    }

    pub fn global_id(&self) -> [u64; 3] {
        let (origin, local) = (self.worker().group.origin.get(), self.local_id.get());
        [0, 1, 2].map(|axis| origin[axis].wrapping_add(local[axis]))
    }
}
