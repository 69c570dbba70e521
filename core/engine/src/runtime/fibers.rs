//! Runs work-items as coroutines of the calling thread.

use corosensei::{Coroutine, Yielder};

use super::stacks::Stack;
use super::{Item, Items, Run, Stacks};
use crate::Aborted;

/// Runs one work-item after another for as long as they live: that is cheaper than a new coroutine each.
type Fiber = Coroutine<*const Item, (), (), Stack>;

pub struct Fibers {
    /// Each with whether it is in the middle of a work-item.
    fibers: Vec<(Fiber, bool)>,
    stacks: Stacks,
    shares_one_stack: bool,
}

impl Fibers {
    pub fn new(run: &Run) -> Result<Fibers, Aborted> {
        let shares_one_stack = !run.kernel.facts.pauses;
        let count =
            if shares_one_stack { 1 } else { run.launch.range.local.iter().product::<u64>() as usize };
        let stacks = Stacks::new(count, run.kernel.facts.stack)?;
        Ok(Fibers {
            fibers: (0..count).map(|index| (fiber(stacks.get(index)), false)).collect(),
            stacks,
            shares_one_stack,
        })
    }
}

fn fiber(stack: Stack) -> Fiber {
    Coroutine::with_stack(stack.clone(), move |yielder, mut next: *const Item| {
        loop {
            // SAFETY: `resume` passes an item whose worker lives until the item is done or abandoned.
            let item = unsafe { &*next };
            item.set_stack(stack.range.clone(), stack.shadow);
            item.pause.set((pause, std::ptr::from_ref(yielder) as usize));
            item.run();
            next = yielder.suspend(());
        }
    })
}

fn pause(yielder: usize) {
    // SAFETY: this is the yielder of the fiber that is running.
    unsafe { &*(yielder as *const Yielder<*const Item, ()>) }.suspend(());
}

fn abandon(fiber: &mut Fiber) {
    // SAFETY: neither compiled code nor a paused call of the runtime has anything to drop.
    unsafe { fiber.force_reset() };
}

impl Items for Fibers {
    fn start(&mut self, _: &[Item]) {
        for (index, (old, is_busy)) in self.fibers.iter_mut().enumerate().filter(|(_, (_, is_busy))| *is_busy)
        {
            abandon(old);
            (*old, *is_busy) = (fiber(self.stacks.get(index)), false);
        }
    }

    #[inline]
    fn resume(&mut self, item: &Item) -> Result<(), Aborted> {
        let (fiber, is_busy) =
            &mut self.fibers[if self.shares_one_stack { 0 } else { item.index.get() as usize }];
        item.enter();
        fiber.resume(item);
        *is_busy = item.state.get() != super::State::Done;
        Ok(())
    }
}

impl Drop for Fibers {
    fn drop(&mut self) {
        self.fibers.iter_mut().for_each(|(fiber, _)| abandon(fiber));
    }
}
