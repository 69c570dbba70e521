//! Runs work-items on stacks of their own, on the calling thread.
//!
//! A work-item that pauses switches straight to the next one. That one usually stands at the same barrier,
//! so the CPU predicts its returns.

use std::cell::Cell;

use clgdb_sys::fiber::{self, Context};

use super::{Checker, Item, ItemRunner, ItemStatus, Run, Stacks};
use crate::launch::Aborted;

pub struct Fibers<C: Checker> {
    chain: Box<Chain<C>>,
    stacks: Stacks,
}

struct Chain<C: Checker> {
    /// One for each fiber. If no work-item needs a stack of its own, all take turns on one fiber.
    contexts: Box<[Context]>,
    /// The scheduler's context.
    home: Context,
    /// The work-items of the round that is under way, and the one that runs.
    items: Cell<*const [Item<C>]>,
    running: Cell<usize>,
}

impl<C: Checker> Fibers<C> {
    pub fn new(run: &Run<C>) -> Result<Self, Aborted> {
        let (count, frames) = run.kernel.stacks(&run.launch.range);
        let chain = Chain {
            contexts: vec![Context::default(); count as usize].into(),
            home: Context::default(),
            items: Cell::new(&[]),
            running: Cell::new(0),
        };
        Ok(Fibers {
            chain: chain.into(),
            stacks: Stacks::new(count as usize, run.kernel.facts.stack + frames)?,
        })
    }
}

impl<C: Checker> Chain<C> {
    fn slot(&self, item: &Item<C>) -> usize {
        (item.index.get() as usize).min(self.contexts.len() - 1)
    }

    fn items(&self) -> &[Item<C>] {
        // SAFETY: a round ends before the borrow that `resume_all` got does.
        unsafe { &*self.items.get() }
    }

    /// Switches to the first work-item from `first` on that can run, or else home.
    #[inline(always)]
    fn go_on(&self, first: usize, save: &Context) {
        let items = self.items();
        let next = (first..items.len()).find(|at| items[*at].can_run()).map_or(&self.home, |at| {
            self.running.set(at);
            items[at].enter();
            &self.contexts[self.slot(&items[at])]
        });
        // SAFETY: `next` was suspended here, or prepared by `start`, and its stack is alive.
        unsafe { save.switch_to(next, 0) };
    }
}

/// # Safety
/// `chain` must be the address of the chain whose fiber calls this.
unsafe fn suspend<C: Checker>(chain: usize) {
    // SAFETY: the caller's promise, and a chain outlives its fibers.
    let chain = unsafe { &*(chain as *const Chain<C>) };
    let running = chain.running.get();
    chain.go_on(running + 1, &chain.contexts[chain.slot(&chain.items()[running])]);
}

unsafe extern "C" fn begin<C: Checker>(_: usize) -> ! {
    loop {
        // SAFETY: `go_on` has entered the work-item, which `start` has attached to this stack and chain.
        unsafe {
            let item = &*Item::<C>::current();
            item.run();
            suspend::<C>(item.suspend.get().1);
        }
    }
}

/// Ends the current work-item, which cannot return to [`begin`]. Returns only if the item is not on a fiber.
///
/// # Safety
/// The caller must be that work-item, and nothing on its stack may be of use any more.
pub unsafe fn end_on_fiber<C: Checker>() {
    // SAFETY: the caller's promise.
    unsafe {
        let item = &*Item::<C>::current();
        let (_, chain @ 1..) = item.suspend.get() else { return };
        item.status.set(ItemStatus::Done);
        suspend::<C>(chain);
        // The work-items take turns on this stack, and the next one starts at its top.
        fiber::restart((*Item::<C>::current()).stack().end as usize, begin::<C>)
    }
}

impl<C: Checker> ItemRunner<C> for Fibers<C> {
    /// What stood on the stacks is dropped with no unwinding: a paused work-item owns nothing.
    fn start(&mut self, items: &[Item<C>]) {
        for item in items {
            let slot = self.chain.slot(item);
            let stack = self.stacks.get(slot);
            // SAFETY: nothing runs on the stacks between groups, and `go_on` runs the item on this one.
            unsafe {
                self.chain.contexts[slot].prepare(stack.range.end, begin::<C>);
                item.attach(&stack, (suspend::<C>, std::ptr::from_ref(&*self.chain) as usize));
            }
        }
    }

    fn resume(&mut self, item: &Item<C>) -> Result<(), Aborted> {
        self.resume_all(std::slice::from_ref(item))
    }

    fn resume_all(&mut self, items: &[Item<C>]) -> Result<(), Aborted> {
        self.chain.items.set(items);
        self.chain.go_on(0, &self.chain.home);
        Ok(())
    }
}
