//! What the user has changed by hand, to be changed again whenever a group is run again.

use std::cell::RefCell;
use std::ops::Range;

use clgdb_model::stepping::{self, Id, Registers, SteppingMessage};
use clgdb_runtime::Run;

use super::{Position, Scheduler};
use crate::item_fiber::ItemFiber;

const WORD: usize = size_of::<u64>();

/// An address that holds for every run of a group. A group that runs again may have its private and local memory elsewhere.
#[derive(Clone, Copy)]
enum RelativeAddress {
    /// So far below the top of this fiber's stack.
    Private {
        fiber: usize,
        depth: usize,
    },
    /// So far into the group's local memory.
    Local(usize),
    Global(usize),
}

/// The launch's global memory. The user may change even what the kernel only reads.
pub fn global_memory<'a>(run: &'a Run) -> impl Iterator<Item = Range<usize>> + 'a {
    run.areas.all.iter().filter_map(|area| area.addresses())
}

/// Like [`shared_memory`], but with each local array by itself, so that the debugger knows its length.
pub fn shared_areas<'a>(scheduler: &'a Scheduler) -> impl Iterator<Item = Range<usize>> + 'a {
    let (run, base) = (scheduler.worker().run, scheduler.worker().local_memory.address());
    run.areas.all.iter().filter_map(move |area| area.local_addresses(base)).chain(global_memory(run))
}

/// All of a group's memory beyond its stacks. The local memory comes first.
fn shared_memory<'a>(scheduler: &'a Scheduler) -> impl Iterator<Item = Range<usize>> + 'a {
    let local = &scheduler.worker().local_memory;
    std::iter::once(local.address()..local.address() + local.size())
        .chain(global_memory(scheduler.worker().run))
}

impl RelativeAddress {
    /// `None` for memory that is not the launch's.
    fn at(bytes: Range<usize>, scheduler: &Scheduler) -> Option<RelativeAddress> {
        let holds = |whole: Range<usize>| whole.start <= bytes.start && bytes.end <= whole.end;
        if let Some(fiber) = scheduler.fibers().iter().position(|fiber| holds(fiber.stack())) {
            return Some(RelativeAddress::Private {
                fiber,
                depth: scheduler.fibers()[fiber].stack().end - bytes.start,
            });
        }
        Some(match shared_memory(scheduler).position(holds)? {
            0 => RelativeAddress::Local(bytes.start - scheduler.worker().local_memory.address()),
            _ => RelativeAddress::Global(bytes.start),
        })
    }

    /// What a word points to, if it is a pointer.
    fn of_pointer(word: u64, scheduler: &Scheduler) -> Option<RelativeAddress> {
        RelativeAddress::at(word as usize..word as usize, scheduler)
    }

    fn address(self, scheduler: &Scheduler) -> usize {
        match self {
            RelativeAddress::Private { fiber, depth } => scheduler.fibers()[fiber].stack().end - depth,
            RelativeAddress::Local(offset) => scheduler.worker().local_memory.address() + offset,
            RelativeAddress::Global(address) => address,
        }
    }
}

struct Edit {
    item: Id,
    step: u64,
    target: RelativeAddress,
    bytes: Vec<u8>,
    /// The pointers among the bytes, by their offsets.
    pointers: Vec<(usize, RelativeAddress)>,
}

/// The work-item did not run the line of this step, and went on with these registers.
struct Jump {
    item: Id,
    step: u64,
    registers: Registers,
    /// What [`Registers::pointers`] point to.
    pointers: [Option<RelativeAddress>; 3],
}

#[derive(Default)]
pub struct Edits {
    of_memory: RefCell<Vec<Edit>>,
    jumps: RefCell<Vec<Jump>>,
}

impl Edits {
    /// Records the change that the message tells of, if it does.
    pub fn add(&self, scheduler: &Scheduler, message: &SteppingMessage) {
        match message {
            SteppingMessage::Edit(edit) => self.add_to_memory(scheduler, edit),
            SteppingMessage::Jump { item, registers } => {
                let Some(step) = scheduler.fiber_of(*item).map(ItemFiber::steps) else { return };
                let mut registers = *registers;
                let pointers = registers.pointers().map(|word| RelativeAddress::of_pointer(*word, scheduler));
                self.forget_jump(*item, step);
                self.jumps.borrow_mut().push(Jump { item: *item, step, registers, pointers });
            }
            _ => {}
        }
    }

    /// A change belongs to the step of the work-item that runs, unless it is to another's own variable.
    fn add_to_memory(
        &self,
        scheduler: &Scheduler,
        stepping::Edit { running, address, bytes }: &stepping::Edit,
    ) {
        let start = *address as usize;
        let Some(target) = RelativeAddress::at(start..start + bytes.len(), scheduler) else { return };
        let (item, step, bytes): (_, _, Vec<u8>) = match (target, Position::of(running, scheduler)) {
            (RelativeAddress::Private { fiber, .. }, _) if scheduler.fibers()[fiber].id() != running.item => {
                (scheduler.fibers()[fiber].id(), scheduler.fibers()[fiber].steps().max(1), bytes.clone())
            }
            // Only the start of a line can be found again, so this is for the next one, with its value there.
            (_, Some(Position { item, is_mid_line: true, .. })) => {
                // SAFETY: the target is inside the group's memory, and no work-item runs now.
                let present = unsafe { std::slice::from_raw_parts(start as *const u8, bytes.len()) };
                (item, scheduler.fiber_of(item).map_or(0, ItemFiber::steps) + 1, present.into())
            }
            (_, Some(Position { item, step, .. })) => (item, step, bytes.clone()),
            (_, None) => return,
        };
        let pointer_at = |offset: usize| {
            let word = u64::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?);
            Some((offset, RelativeAddress::of_pointer(word, scheduler)?))
        };
        let words = (start.next_multiple_of(WORD) - start..bytes.len()).step_by(WORD);
        let pointers = words.filter_map(pointer_at).collect();
        mark_written(scheduler.worker().run, start..start + bytes.len());
        self.of_memory.borrow_mut().push(Edit { item, step, target, bytes, pointers });
    }

    /// Forgets the work-item's changes after `step`, to which the user has gone back.
    pub fn forget_after(&self, item: Id, step: u64) {
        self.of_memory.borrow_mut().retain(|edit| edit.item != item || edit.step <= step);
        self.jumps.borrow_mut().retain(|jump| jump.item != item || jump.step < step);
    }

    /// Forgets the jump from this step, if there is one.
    pub fn forget_jump(&self, item: Id, step: u64) {
        self.jumps.borrow_mut().retain(|jump| (jump.item, jump.step) != (item, step));
    }

    pub fn any(&self, is_wanted: impl Fn(Id) -> bool) -> bool {
        self.of_memory.borrow().iter().any(|edit| is_wanted(edit.item))
            || self.jumps.borrow().iter().any(|jump| is_wanted(jump.item))
    }

    /// The global memory that has been changed.
    pub fn in_global_memory(&self) -> Vec<Range<usize>> {
        let global = |edit: &Edit| match edit.target {
            RelativeAddress::Global(start) => Some(start..start + edit.bytes.len()),
            _ => None,
        };
        self.of_memory.borrow().iter().filter_map(global).collect()
    }

    /// Makes the changes that belong to the step that `fiber` has just come to.
    pub fn apply(&self, scheduler: &Scheduler, fiber: &ItemFiber) {
        let edits = self.of_memory.borrow();
        for edit in edits.iter().filter(|edit| (edit.item, edit.step) == (fiber.id(), fiber.steps())) {
            let (start, mut bytes) = (edit.target.address(scheduler), edit.bytes.clone());
            for (offset, target) in &edit.pointers {
                bytes[*offset..][..WORD].copy_from_slice(&target.address(scheduler).to_ne_bytes());
            }
            // Below the kernel's frames are the engine's own, in place of a function that has returned.
            let engine_frames = fiber.stack().start..fiber.frame().map_or(0, |frame| frame.stack);
            for (address, byte) in (start..).zip(bytes).filter(|(at, _)| !engine_frames.contains(at)) {
                // SAFETY: the target was inside the same piece of the group's memory when it was recorded.
                unsafe { (address as *mut u8).write(byte) };
            }
        }
    }

    /// The registers with which `fiber` goes on, in place of the line that it has just come to.
    pub fn jump(&self, scheduler: &Scheduler, fiber: &ItemFiber) -> Option<Registers> {
        let jumps = self.jumps.borrow();
        let jump = jumps.iter().find(|jump| (jump.item, jump.step) == (fiber.id(), fiber.steps()))?;
        let mut registers = jump.registers;
        for (register, target) in registers.pointers().into_iter().zip(jump.pointers) {
            *register = target.map_or(*register, |target| target.address(scheduler) as u64);
        }
        // SAFETY: `text` is the library's code.
        unsafe { registers.skip_breakpoint(&scheduler.context.library.text) };
        Some(registers)
    }
}

/// What the user has written is no longer uninitialised.
fn mark_written(run: &Run, bytes: Range<usize>) {
    for region in run.launch.regions.iter().filter(|region| region.holds(&bytes)) {
        let start = region.root_offset + (bytes.start - region.address) as u64;
        region.initialized.iter().for_each(|written| written.mark(start..start + bytes.len() as u64));
    }
}
