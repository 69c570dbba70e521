//! Runs one group at a time, on the calling thread or on a thread for each work-item, and takes each probe to a handler.

mod edits;
mod handler;
mod position;

use std::cell::{Cell, RefCell};
use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::shared::ItemRecord;
use clgdb_model::stepping::{Id, KernelStop, id_text};
use clgdb_runtime::execution::{ItemRunner, ItemStatus, Progress, Stacks, end_on_fiber};
use clgdb_runtime::findings::Bug;
use clgdb_runtime::imports::shielded;
use clgdb_runtime::panics::contained;
use clgdb_runtime::{Aborted, AllChecks, Fault, Item, Worker};
use clgdb_sys::line_marker::{KernelFrame, Marker, Next, ProbeHook, Registers};

use crate::context::LaunchContext;
use crate::item_fiber;
use crate::item_fiber::{ItemFiber, NO_FIBER, PauseReason};
use crate::item_threads::{WorkItemThreads, thread_name};
use crate::process::PROCESS;

pub use edits::{Edits, global_memory};
pub use handler::{ProbeAction, ProbeHandler, ProbeHit, StopRequest};
pub use position::Position;

/// A stop compiles conditions, words findings and serves the debugger's calls on the work-item's stack.
const HEADROOM: u64 = 768 << 10;

/// Runs the work-items of one group. Several threads use a scheduler, one at a time.
pub struct Scheduler<'a> {
    pub context: LaunchContext<'a>,
    edits: &'a Edits,
    threads: RefCell<WorkItemThreads>,
    fibers: Vec<ItemFiber>,
    records: Vec<ItemRecord<AtomicU64>>,
    _stacks: Stacks,
    /// The worker and the handler are set while a group is in flight.
    worker: Cell<*const Worker<'static>>,
    handler: Cell<Option<NonNull<dyn ProbeHandler>>>,
    running: Cell<usize>,
    stepped: Arc<AtomicUsize>,
    is_shown: Cell<bool>,
    /// Whether all the other threads have been seen asleep since one of them last ran.
    are_others_asleep: Cell<bool>,
    is_seeking_first_lines: Cell<bool>,
    is_abandoned: Cell<bool>,
    has_edits: Cell<bool>,
    /// The handler's interest, which holds for as long as the directives have `known_generation`.
    interest: RefCell<Option<Arc<[bool]>>>,
    generation: &'static AtomicU64,
    known_generation: Cell<u64>,
    /// The jump that a probe is about to make.
    jump: Cell<Registers>,
    /// For the debugger: the shown group's local memory, and the launch's global memory.
    shared_memory: RefCell<Vec<[u64; 2]>>,
}

/// How a group's run has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    Abandoned,
}

impl<'a> Scheduler<'a> {
    pub fn new(context: LaunchContext<'a>, edits: &'a Edits) -> Result<Scheduler<'a>, Aborted> {
        let count = context.launch.range.local.iter().product::<u64>() as usize;
        let stacks = Stacks::new(count, context.steppable.kernel.facts.stack + HEADROOM)?;
        let stepped = Arc::new(AtomicUsize::new(NO_FIBER));
        Ok(Scheduler {
            context,
            edits,
            threads: RefCell::default(),
            fibers: (0..count)
                .map(|index| ItemFiber::new(index, stacks.get(index), stepped.clone()))
                .collect(),
            records: (0..count).map(|_| bytemuck::Zeroable::zeroed()).collect(),
            _stacks: stacks,
            worker: Cell::new(null()),
            handler: Cell::new(None),
            running: Cell::new(0),
            stepped,
            is_shown: Cell::new(false),
            are_others_asleep: Cell::new(false),
            is_seeking_first_lines: Cell::new(false),
            is_abandoned: Cell::new(false),
            has_edits: Cell::new(false),
            interest: RefCell::default(),
            generation: context.debugger.generation(),
            known_generation: Cell::new(0),
            jump: Cell::default(),
            shared_memory: RefCell::default(),
        })
    }

    /// `on_stall` is called whenever the whole group waits for memory to change, with whether it got further,
    /// and with a function that resumes it and tells the same.
    pub fn run_group(
        &self,
        worker: &Worker,
        group: u64,
        handler: &mut dyn ProbeHandler,
        mut on_stall: impl FnMut(bool, &mut dyn FnMut() -> bool) -> Result<(), Aborted>,
    ) -> Result<Outcome, Aborted> {
        self.worker.set(std::ptr::from_ref(worker).cast());
        // SAFETY: only the lifetime changes, and the pointer is taken back before this returns.
        let handler = unsafe {
            std::mem::transmute::<NonNull<dyn ProbeHandler + '_>, NonNull<dyn ProbeHandler>>(handler.into())
        };
        self.handler.set(Some(handler));
        self.has_edits.set(self.edits.any(|item| self.context.group_of(item) == group));
        self.known_generation.set(self.generation.load(Relaxed));
        self.interest.replace(self.ask(|handler| handler.interest()).filter(|_| !self.has_edits.get()));
        let mut progress = contained(|| worker.run_group(group, &mut &*self));
        while let Ok(Progress::Stalled { advanced }) = progress {
            let mut advance = || {
                let Ok(Progress::Stalled { .. }) = progress else { return false };
                progress = contained(|| worker.advance(&mut &*self));
                if let Err(reason) = &progress {
                    // The groups that wait for this one must not wait for ever.
                    worker.run.fail(reason.clone());
                }
                progress != Ok(Progress::Stalled { advanced: false })
            };
            match contained(|| on_stall(advanced, &mut advance)) {
                Ok(()) => _ = advance(),
                Err(reason) => progress = progress.and(Err(reason)),
            }
        }
        if self.is_shown() && progress.is_ok() {
            self.ask(|handler| handler.after_shown_group(self));
        }
        self.hide();
        self.handler.set(None);
        if self.is_abandoned.take() { Ok(Outcome::Abandoned) } else { progress.map(|_| Outcome::Finished) }
    }

    /// Ends the threads, except the one that the debugger is `stepping`.
    pub fn end_threads(&self, stepping: Option<usize>) {
        if let Some(thread) = self.threads.borrow_mut().end(stepping) {
            *PROCESS.lingering.lock() = Some(thread);
        }
    }

    /// Only for use while a group is in flight.
    pub fn worker(&self) -> &Worker<'_> {
        // SAFETY: `run_group` has set it, and has not returned.
        unsafe { &*self.worker.get() }
    }

    /// The fibers of the group in flight.
    pub fn fibers(&self) -> &[ItemFiber] {
        &self.fibers[..self.worker().group_size.get()]
    }

    pub fn fiber_of(&self, item: Id) -> Option<&ItemFiber> {
        self.fibers().iter().find(|fiber| fiber.id() == item)
    }

    #[inline]
    pub fn is_shown(&self) -> bool {
        self.is_shown.get()
    }

    /// Whether the debugger has stepped the thread of this fiber while it waited.
    pub fn is_stepped(&self, fiber: usize) -> bool {
        self.stepped.load(Relaxed) == fiber
    }

    pub fn forget_stepped(&self) {
        self.stepped.store(NO_FIBER, Relaxed);
    }

    #[inline]
    fn ask<T>(&self, question: impl FnOnce(&mut dyn ProbeHandler) -> T) -> T {
        // SAFETY: fibers run only within `run_group`, one at a time, and none pauses inside `question`.
        question(unsafe { self.handler.get().expect("a group is in flight").as_mut() })
    }

    /// Pauses the running fiber. Only for the code that a work-item calls.
    fn pause(&self, why: PauseReason) {
        // SAFETY: the private callers all come through `current`, which finds a scheduler only on its running fiber.
        unsafe { self.fibers[self.running.get()].pause(why) };
    }

    /// Moves the group onto threads. The fibers that have not started go to their first line.
    fn show(&self) -> Result<(), Aborted> {
        let (running, record) = (self.running.get(), self.context.debugger.record());
        self.interest.take();
        self.is_seeking_first_lines.set(true);
        for (index, fiber) in self.fibers().iter().enumerate() {
            if fiber.frame().is_none() && fiber.item().status.get() != ItemStatus::Done {
                self.running.set(index);
                // SAFETY: no fiber runs, and this one is not done.
                unsafe { fiber.resume() };
            }
        }
        self.is_seeking_first_lines.set(false);
        self.running.set(running);
        *PROCESS.lingering.lock() = None;
        self.fibers().iter().for_each(|fiber| fiber.introduce(0));
        self.threads.borrow_mut().reset(self.fibers().len());
        let wants_all = self.context.debugger.wants_group_threads();
        self.give_threads(if wants_all { 0..self.fibers().len() } else { running..running + 1 })?;
        self.is_shown.set(true);
        self.forget_stepped();
        PROCESS.shown.store(std::ptr::from_ref(self).cast_mut().cast(), Release);
        let mut memory = self.shared_memory.borrow_mut();
        *memory = edits::shared_areas(self).map(|bytes| [bytes.start as u64, bytes.end as u64]).collect();
        record.memory.store(memory.as_ptr() as u64, Relaxed);
        record.memory_count.store(memory.len() as u64, Relaxed);
        record.items.store(self.records.as_ptr() as u64, Relaxed);
        record.item_count.store(self.fibers().len() as u64, Release);
        Ok(())
    }

    fn give_threads(&self, fibers: std::ops::Range<usize>) -> Result<(), Aborted> {
        let name =
            |fiber: &ItemFiber| thread_name(&id_text(fiber.id(), self.context.launch.range.dimensions));
        let named = fibers.map(|index| (index, &self.fibers[index], name(&self.fibers[index])));
        // SAFETY: the fibers are this scheduler's, and `resume` goes through their threads until `hide`.
        unsafe { self.threads.borrow_mut().attach(named) }
    }

    fn hide(&self) {
        if self.is_shown.take() {
            self.context.debugger.record().item_count.store(0, Release);
            PROCESS.shown.store(null_mut(), Release);
            self.threads.borrow().detach();
        }
    }

    /// Only counts the step, if nobody wants to hear of this probe. Tells whether that was so.
    #[inline(always)]
    fn skip_probe(&self, fiber: &ItemFiber, frame: &KernelFrame) -> bool {
        let site = frame.marker.site();
        let is_quiet = self.interest.borrow().as_ref().is_some_and(|wanted| wanted.get(site) != Some(&true))
            && self.generation.load(Relaxed) == self.known_generation.get()
            && self.context.library.table.sites[site].kind != SiteKind::Leave
            && !frame.marker.has_breakpoint();
        if is_quiet {
            fiber.arrive(frame);
            fiber.count_step();
        }
        is_quiet
    }

    #[inline(never)]
    fn probe(&self, frame: &KernelFrame) -> Next {
        let index = self.running.get();
        let fiber = &self.fibers[index];
        if self.is_shown() && self.is_debuggers_call(fiber, frame) {
            return Next::past_breakpoint(frame);
        }
        if self.is_seeking_first_lines.get() {
            fiber.arrive(frame);
            self.pause(PauseReason::AtFirstLine);
        }
        if !self.ask(|handler| handler.before_step(self)) {
            self.pause(PauseReason::Abandon);
        }
        fiber.arrive(frame);
        let site = frame.marker.site();
        let at = ProbeHit {
            scheduler: self,
            fiber,
            index,
            frame,
            site,
            kind: self.context.library.table.sites[site].kind,
        };
        if at.kind != SiteKind::Leave {
            fiber.count_step();
            if self.has_edits.get() {
                self.edits.apply(self, fiber);
            }
        }
        let action = self.ask(|handler| handler.at_probe(&at));
        let passes = matches!(action, ProbeAction::Continue);
        if self.has_edits.get() && at.kind != SiteKind::Leave {
            if !passes && !matches!(action, ProbeAction::Abandon) {
                // From this stop on the user decides anew.
                self.edits.forget_jump(fiber.id(), fiber.steps());
            } else if let Some(jump) = self.edits.jump(self, fiber).filter(|_| passes) {
                self.jump.set(jump);
                return Next::with(&self.jump);
            }
        }
        match (self.is_shown() || at.kind == SiteKind::Leave || !passes) && self.follow(action, &at) {
            true => Next::MARKER,
            false => Next::past_breakpoint(frame),
        }
    }

    /// Tells whether the debugger's breakpoint on the marker, if any, is to be hit.
    fn follow(&self, action: ProbeAction, &ProbeHit { fiber, frame, kind, .. }: &ProbeHit) -> bool {
        match action {
            ProbeAction::Abandon => self.pause(PauseReason::Abandon),
            ProbeAction::HitBreakpoint => self.prepare_stop(fiber),
            ProbeAction::Stop(stop) => self.stop(fiber, *stop, frame.marker.address()),
            ProbeAction::Continue if kind == SiteKind::Leave && frame.base >= fiber.outermost_frame() => {
                // The kernel never returns, so that its variables stay in view.
                fiber.item().status.set(ItemStatus::Done);
                self.pause(PauseReason::ForOthers);
            }
            ProbeAction::Continue => {
                fiber.publish(true);
                self.pass_breakpoint_on_return(fiber, frame.return_slot());
                return false;
            }
        }
        true
    }

    /// Whether the user has called a function from the debugger, which is no step of the work-item's.
    fn is_debuggers_call(&self, fiber: &ItemFiber, frame: &KernelFrame) -> bool {
        // SAFETY: the function is at its probe, and steppable functions keep frame pointers.
        unsafe { frame.has_caller_outside(&self.context.library.text, fiber.outermost_frame()) }
    }

    /// A debugger that steps over a call waits at its return address, for the fiber in focus alone.
    fn pass_breakpoint_on_return(&self, fiber: &ItemFiber, slot: usize) {
        // SAFETY: the slot is on the fiber's own stack, and holds the return address of a call in progress.
        let return_address = unsafe { &mut *(slot as *mut usize) };
        // SAFETY: it is tested to be in the library's code.
        let marker = self
            .context
            .library
            .text
            .contains(return_address)
            .then(|| unsafe { Marker::at(*return_address) });
        if marker.flatten().is_some_and(Marker::has_breakpoint)
            && !self.ask(|handler| handler.is_focus(fiber.id()))
        {
            *return_address += 1;
        }
    }

    fn prepare_stop(&self, fiber: &ItemFiber) {
        if !self.is_shown() || !self.threads.borrow().has_thread(self.running.get()) {
            self.pause(PauseReason::ToBeShown);
        }
        fiber.publish(true);
        self.ask(|handler| handler.before_stop(self));
        if !self.are_others_asleep.replace(true) {
            self.threads.borrow().wait_until_asleep(self.running.get());
        }
    }

    fn stop(&self, fiber: &ItemFiber, StopRequest { cause, breakpoints }: StopRequest, address: usize) {
        self.prepare_stop(fiber);
        let LaunchContext { steppable, library, launch, debugger, .. } = self.context;
        let line = library.table.line(fiber.frame().map_or(0, |frame| frame.marker.site()));
        debugger.stop(
            KernelStop { cause, launch: steppable.describe(launch), item: fiber.id(), line },
            breakpoints,
            address as u64,
        );
    }
}

impl ItemRunner<AllChecks> for &Scheduler<'_> {
    fn start(&mut self, items: &[Item]) {
        for ((fiber, item), record) in self.fibers.iter().zip(items).zip(&self.records) {
            // SAFETY: no fiber runs, and the worker and the scheduler outlast the group.
            unsafe { fiber.begin(std::ptr::from_ref(*self).cast(), item, record, on_pause) };
        }
    }

    #[inline]
    fn resume(&mut self, item: &Item) -> Result<(), Aborted> {
        let index = item.index.get() as usize;
        let fiber = &self.fibers[index];
        self.running.set(index);
        loop {
            if self.is_shown() {
                self.context.debugger.record().running.store(index as u64, Relaxed);
                self.are_others_asleep.set(false);
                fiber.publish(true);
                let on_thread = self.threads.borrow().run(index).transpose()?;
                // SAFETY: no fiber runs, and the worker resumes only a work-item that can run.
                on_thread.unwrap_or_else(|| unsafe { fiber.resume() });
                fiber.publish(false);
            } else {
                // SAFETY: no fiber runs, and the worker resumes only a work-item that can run.
                unsafe { fiber.resume() };
            }
            match fiber.paused_for.get() {
                PauseReason::ForOthers | PauseReason::AtFirstLine => return Ok(()),
                PauseReason::ToBeShown if self.is_shown() => self.give_threads(index..index + 1)?,
                PauseReason::ToBeShown => self.show()?,
                PauseReason::Abandon => {
                    self.is_abandoned.set(true);
                    return Err(Aborted(String::new()));
                }
            }
        }
    }
}

/// The scheduler whose group the user sees, or null.
pub fn shown<'a>() -> *const Scheduler<'a> {
    PROCESS.shown.load(Acquire).cast()
}

/// The scheduler and the fiber that run on this thread.
#[inline]
fn current<'a>() -> Option<(&'a Scheduler<'a>, &'a ItemFiber)> {
    // SAFETY: a fiber's owner is its scheduler, which is alive while the fiber runs.
    let scheduler = unsafe { item_fiber::running_owner().cast::<Scheduler>().as_ref() }?;
    Some((scheduler, &scheduler.fibers[scheduler.running.get()]))
}

/// Lets `work` run another scheduler's fibers, even from within a fiber.
pub fn nested<T>(work: impl FnOnce() -> T) -> T {
    let outer = current();
    let outcome = work();
    outer.inspect(|(_, fiber)| fiber.make_current());
    outcome
}

/// Takes each probe to the scheduler of the fiber that runs.
pub struct Hook;

impl ProbeHook for Hook {
    unsafe extern "C" fn on_probe(frame: &KernelFrame) -> Next {
        let next = || match current() {
            Some((scheduler, fiber)) if scheduler.skip_probe(fiber, frame) => Next::MARKER,
            Some((scheduler, _)) => scheduler.probe(frame),
            None => Next::past_breakpoint(frame),
        };
        // SAFETY: a kernel has called.
        unsafe { shielded(next) }
    }
}

/// The kernel has returned to `clgdb_launch`, and so has lost the way back to the engine's frames.
///
/// # Safety
/// Only `clgdb_launch` may call this.
pub unsafe extern "C" fn on_return() {
    match current() {
        // SAFETY: the caller is that work-item.
        Some((_, fiber)) => unsafe { fiber.end() },
        // SAFETY: as above, and its kernel is over.
        None => unsafe { end_on_fiber::<AllChecks>() },
    }
}

/// The running work-item waits for others. A function that the debugger has called cannot wait.
fn on_pause(_: usize) {
    let Some((scheduler, fiber)) = current() else { return };
    if let ItemStatus::Waiting(_) = fiber.item().status.get() {
        fiber.count_barrier();
    }
    scheduler.pause(PauseReason::ForOthers);
    if let Some(frame) = fiber.frame().filter(|_| scheduler.is_shown()) {
        scheduler.pass_breakpoint_on_return(fiber, frame.call_slot());
    }
}

/// The running work-item is about to commit a fault. It stops where the check returns to the kernel.
pub fn on_fault(fault: &Fault, bug: Bug) {
    let Some((scheduler, fiber)) = current() else { return };
    if scheduler.ask(|handler| handler.is_consequence(bug, scheduler.worker())) {
        return;
    }
    let frame = fiber.frame().filter(|_| !scheduler.is_seeking_first_lines.get());
    let stop = scheduler.ask(|handler| handler.at_fault(fault, frame.map(|_| fiber.id())));
    if let Some((stop, frame)) = stop.zip(frame) {
        // SAFETY: the function of the last probe has made a call, whose return address this is.
        scheduler.stop(fiber, stop, unsafe { *(frame.call_slot() as *const usize) });
    }
}
