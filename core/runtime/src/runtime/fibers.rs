//! Runs work-items on stacks of their own, on the calling thread.
//!
//! A work-item that pauses switches straight to the next one. That one usually stands at the same barrier,
//! so the CPU predicts its returns. Going back to a scheduler in between, as coroutine libraries do, is
//! several times slower.

use std::cell::Cell;

use super::{Item, Items, Run, Stacks, State};
use crate::Aborted;

/// The registers that `switch` keeps on a stack.
const SAVED_REGISTERS: usize = 6;

pub struct Fibers {
    chain: Box<Chain>,
    stacks: Stacks,
}

struct Chain {
    /// The stack pointer of each paused fiber. If no work-item pauses, all take turns on one.
    pointers: Box<[Cell<usize>]>,
    /// That of the scheduler.
    home: Cell<usize>,
    /// The work-items of the round that is under way, and the one that runs.
    items: Cell<*const [Item]>,
    running: Cell<usize>,
}

impl Fibers {
    pub fn new(run: &Run) -> Result<Fibers, Aborted> {
        let count =
            if run.kernel.facts.pauses { run.launch.range.local.iter().product::<u64>() as usize } else { 1 };
        let chain = Chain {
            pointers: vec![Cell::new(0); count].into(),
            home: Cell::new(0),
            items: Cell::new(&[]),
            running: Cell::new(0),
        };
        Ok(Fibers { chain: chain.into(), stacks: Stacks::new(count, run.kernel.facts.stack)? })
    }
}

impl Chain {
    fn slot(&self, item: &Item) -> usize {
        (item.index.get() as usize).min(self.pointers.len() - 1)
    }

    fn items(&self) -> &[Item] {
        // SAFETY: a round ends before the borrow that `resume_all` got does.
        unsafe { &*self.items.get() }
    }

    /// Switches to the first work-item from `first` on that can run, or else home.
    #[inline(always)]
    fn go_on(&self, first: usize, save: &Cell<usize>) {
        let items = self.items();
        let next = (first..items.len()).find(|at| items[*at].can_run()).map_or(&self.home, |at| {
            self.running.set(at);
            items[at].enter();
            &self.pointers[self.slot(&items[at])]
        });
        // SAFETY: `next` was saved by `switch`, or made by `start`, and its stack is alive.
        unsafe { switch(save.as_ptr(), next.as_ptr()) };
    }
}

fn pause(chain: usize) {
    // SAFETY: `start` gave this address, and the chain outlives its fibers.
    let chain = unsafe { &*(chain as *const Chain) };
    let running = chain.running.get();
    chain.go_on(running + 1, &chain.pointers[chain.slot(&chain.items()[running])]);
}

extern "C" fn begin() -> ! {
    loop {
        let item = Item::current();
        item.run();
        pause(item.pause.get().1);
    }
}

/// For a work-item that has finished and cannot return to [`begin`]. Returns only if it is not on a fiber.
pub fn end_on_fiber(item: &Item) {
    let (_, chain @ 1..) = item.pause.get() else { return };
    item.state.set(State::Done);
    pause(chain);
    // The work-items take turns on this stack, and the next one starts at its top.
    // SAFETY: nothing on the stack is of use any more.
    unsafe {
        std::arch::asm!("mov rsp, {}", "push 0", "jmp {}", in(reg) Item::current().stack().end, sym begin, options(noreturn))
    }
}

#[unsafe(naked)]
unsafe extern "C" fn switch(save: *mut usize, next: *const usize) {
    std::arch::naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, [rsi]",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    )
}

impl Items for Fibers {
    /// What stood on the stacks is dropped with no unwinding: a paused work-item owns nothing.
    fn start(&mut self, items: &[Item]) {
        for item in items {
            let slot = self.chain.slot(item);
            let stack = self.stacks.get(slot);
            // `switch` returns to `begin`, whose own return address of 0 ends a backtrace.
            let frame = stack.range.end - size_of::<[usize; 2]>();
            // SAFETY: this is the top of a stack that nothing runs on.
            unsafe { (frame as *mut [usize; 2]).write([begin as *const () as usize, 0]) };
            self.chain.pointers[slot].set(frame - SAVED_REGISTERS * size_of::<usize>());
            item.set_stack(stack.range, stack.shadow);
            item.pause.set((pause, std::ptr::from_ref(&*self.chain) as usize));
        }
    }

    fn resume(&mut self, item: &Item) -> Result<(), Aborted> {
        self.resume_all(std::slice::from_ref(item))
    }

    fn resume_all(&mut self, items: &[Item]) -> Result<(), Aborted> {
        self.chain.items.set(items);
        self.chain.go_on(0, &self.chain.home);
        Ok(())
    }
}
