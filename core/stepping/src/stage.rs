//! Runs one group at a time, unseen or on threads, and takes each probe to a director.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr::{NonNull, null};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::shared::ItemRecord;
use clgdb_model::stepping::{Id, KernelStop, Registers, id_text};
use clgdb_runtime::execution::{ItemRunner, ItemStatus, Progress, Stacks, end_on_fiber};
use clgdb_runtime::findings::Bug;
use clgdb_runtime::imports::shielded;
use clgdb_runtime::panics::contained;
use clgdb_runtime::{Aborted, AllChecks, Fault, Item, Worker};

use super::Setting;
use super::crew::{Crew, thread_name};
use super::director::{At, Cue, Director, Halt};
use super::edits::{self, Edits};
use super::lane::{Lane, NO_LANE, Pause};
use super::marker::{Marker, Next, Pose};
use super::survey::SHOWN;

/// A stop compiles conditions, words findings and serves the debugger's calls on the work-item's stack.
const HEADROOM: u64 = 768 << 10;

thread_local! {
    /// The stage whose lane runs on this thread.
    pub static CURRENT: Cell<*const ()> = const { Cell::new(null()) };
}

/// Several threads use it, one at a time.
pub struct Stage<'a> {
    pub setting: Setting<'a>,
    edits: &'a Edits,
    crew: RefCell<Crew>,
    lanes: Vec<Lane>,
    records: Vec<ItemRecord<AtomicU64>>,
    _stacks: Stacks,
    /// These two are set while a group is in flight.
    worker: Cell<*const Worker<'static>>,
    director: Cell<Option<NonNull<dyn Director>>>,
    running: Cell<usize>,
    stepped: Arc<AtomicUsize>,
    is_shown: Cell<bool>,
    /// Whether all the other threads have been seen asleep since one of them last ran.
    is_settled: Cell<bool>,
    is_priming: Cell<bool>,
    is_abandoned: Cell<bool>,
    has_edits: Cell<bool>,
    /// The director's interest, which holds for as long as the directives have `known_generation`.
    interest: RefCell<Option<Arc<[bool]>>>,
    generation: &'static AtomicU64,
    known_generation: Cell<u64>,
    /// Those of the jump that a probe is about to make.
    registers: Cell<Registers>,
    /// For the debugger: the shown group's local memory, and the launch's global memory.
    shared_memory: RefCell<Vec<[u64; 2]>>,
}

/// How a group's run has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    Abandoned,
}

impl<'a> Stage<'a> {
    pub fn new(setting: Setting<'a>, edits: &'a Edits) -> Result<Stage<'a>, Aborted> {
        let count = setting.launch.range.local.iter().product::<u64>() as usize;
        let stacks = Stacks::new(count, setting.steppable.kernel.facts.stack + HEADROOM)?;
        let stepped = Arc::new(AtomicUsize::new(NO_LANE));
        Ok(Stage {
            setting,
            edits,
            crew: RefCell::default(),
            lanes: (0..count).map(|index| Lane::new(index, stacks.get(index), stepped.clone())).collect(),
            records: (0..count).map(|_| bytemuck::Zeroable::zeroed()).collect(),
            _stacks: stacks,
            worker: Cell::new(null()),
            director: Cell::new(None),
            running: Cell::new(0),
            stepped,
            is_shown: Cell::new(false),
            is_settled: Cell::new(false),
            is_priming: Cell::new(false),
            is_abandoned: Cell::new(false),
            has_edits: Cell::new(false),
            interest: RefCell::default(),
            generation: setting.debugger.generation(),
            known_generation: Cell::new(0),
            registers: Cell::default(),
            shared_memory: RefCell::default(),
        })
    }

    /// `on_stall` is called whenever the whole group waits for memory to change, with whether it got further,
    /// and with a function that resumes it and tells the same.
    pub fn run_group(
        &self,
        worker: &Worker,
        group: u64,
        director: &mut dyn Director,
        mut on_stall: impl FnMut(bool, &mut dyn FnMut() -> bool) -> Result<(), Aborted>,
    ) -> Result<Outcome, Aborted> {
        self.worker.set(std::ptr::from_ref(worker).cast());
        // SAFETY: only the lifetime changes, and the pointer is taken back before this returns.
        let director = unsafe {
            std::mem::transmute::<NonNull<dyn Director + '_>, NonNull<dyn Director>>(director.into())
        };
        self.director.set(Some(director));
        self.has_edits.set(self.edits.any(|item| self.setting.group_of(item) == group));
        self.known_generation.set(self.generation.load(Relaxed));
        self.interest.replace(self.direct(|director| director.interest()).filter(|_| !self.has_edits.get()));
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
            self.direct(|director| director.after_shown_group(self));
        }
        self.hide();
        self.director.set(None);
        if self.is_abandoned.take() { Ok(Outcome::Abandoned) } else { progress.map(|_| Outcome::Finished) }
    }

    /// Ends the threads, except the one that the debugger is `stepping`.
    pub fn dismiss(&self, stepping: Option<usize>) {
        self.crew.borrow_mut().dismiss(stepping);
    }

    /// Only for use while a group is in flight.
    pub fn worker(&self) -> &Worker<'_> {
        // SAFETY: `run_group` has set it, and has not returned.
        unsafe { &*self.worker.get() }
    }

    pub fn lanes(&self) -> &[Lane] {
        &self.lanes[..self.worker().group_size.get()]
    }

    pub fn lane_of(&self, item: Id) -> Option<&Lane> {
        self.lanes().iter().find(|lane| lane.id() == item)
    }

    #[inline]
    pub fn is_shown(&self) -> bool {
        self.is_shown.get()
    }

    /// Whether the debugger has stepped the thread of this lane while it waited.
    pub fn is_stepped(&self, lane: usize) -> bool {
        self.stepped.load(Relaxed) == lane
    }

    pub fn forget_stepped(&self) {
        self.stepped.store(NO_LANE, Relaxed);
    }

    /// Whether a kernel that runs in `lane` may read these bytes.
    pub fn can_read(&self, lane: &Lane, bytes: &Range<usize>) -> bool {
        let mut objects = self.worker().objects.iter().chain(self.setting.library.code.constants());
        (lane.stack().start <= bytes.start && bytes.end <= lane.stack().end)
            || objects.any(|object| object.holds(bytes.start as u64, bytes.len().max(1) as u64))
    }

    #[inline]
    fn direct<T>(&self, ask: impl FnOnce(&mut dyn Director) -> T) -> T {
        // SAFETY: lanes run only within `run_group`, one at a time, and none pauses inside `ask`.
        ask(unsafe { self.director.get().expect("a group is in flight").as_mut() })
    }

    /// Moves the group onto threads. The lanes that have not started go to their first line.
    fn show(&self) -> Result<(), Aborted> {
        let (running, record) = (self.running.get(), self.setting.debugger.record());
        self.interest.take();
        self.is_priming.set(true);
        for (index, lane) in self.lanes().iter().enumerate() {
            if lane.pose().is_none() && lane.item().status.get() != ItemStatus::Done {
                self.running.set(index);
                lane.resume();
            }
        }
        self.is_priming.set(false);
        self.running.set(running);
        let names = self
            .lanes()
            .iter()
            .map(|lane| thread_name(&id_text(lane.id(), self.setting.launch.range.dimensions)));
        // SAFETY: the lanes are this stage's, and `resume` goes through the crew until `hide`.
        unsafe { self.crew.borrow_mut().show(self.lanes(), names) }?;
        self.is_shown.set(true);
        self.forget_stepped();
        SHOWN.store(std::ptr::from_ref(self).cast_mut().cast(), Release);
        let mut memory = self.shared_memory.borrow_mut();
        *memory = edits::shared_places(self).map(|bytes| [bytes.start as u64, bytes.end as u64]).collect();
        record.memory.store(memory.as_ptr() as u64, Relaxed);
        record.memory_count.store(memory.len() as u64, Relaxed);
        record.items.store(self.records.as_ptr() as u64, Relaxed);
        record.item_count.store(self.lanes().len() as u64, Release);
        Ok(())
    }

    fn hide(&self) {
        if self.is_shown.take() {
            self.setting.debugger.record().item_count.store(0, Release);
            SHOWN.store(std::ptr::null_mut(), Release);
            self.crew.borrow().rest();
        }
    }

    /// Only counts the step, if nobody wants to hear of it. Tells whether it did.
    #[inline(always)]
    fn coast(&self, lane: &Lane, pose: &Pose) -> bool {
        let site = pose.marker.site();
        let is_quiet = self.interest.borrow().as_ref().is_some_and(|wanted| wanted.get(site) != Some(&true))
            && self.generation.load(Relaxed) == self.known_generation.get()
            && self.setting.library.table.sites[site].kind != SiteKind::Leave
            && !pose.marker.has_breakpoint();
        if is_quiet {
            lane.arrive(pose);
            lane.count_step();
        }
        is_quiet
    }

    #[inline(never)]
    fn probe(&self, pose: &Pose) -> Next {
        let index = self.running.get();
        let lane = &self.lanes[index];
        if self.is_shown() && self.is_debuggers_call(lane, pose) {
            return Next::past_breakpoint(pose);
        }
        if self.is_priming.get() {
            lane.arrive(pose);
            lane.pause(Pause::Primed);
        }
        if !self.direct(|director| director.before_step(self)) {
            lane.pause(Pause::Abandon);
        }
        lane.arrive(pose);
        let site = pose.marker.site();
        let at =
            At { stage: self, lane, index, pose, site, kind: self.setting.library.table.sites[site].kind };
        if at.kind != SiteKind::Leave {
            lane.count_step();
            if self.has_edits.get() {
                self.edits.apply(self, lane);
            }
        }
        let cue = self.direct(|director| director.at_probe(&at));
        let passes = matches!(cue, Cue::Pass);
        if self.has_edits.get() && at.kind != SiteKind::Leave {
            if !passes && !matches!(cue, Cue::Abandon) {
                // From this stop on the user decides anew.
                self.edits.forget_jump(lane.id(), lane.steps());
            } else if let Some(registers) = self.edits.jump(self, lane).filter(|_| passes) {
                self.registers.set(registers);
                return Next::with(&self.registers);
            }
        }
        match (self.is_shown() || at.kind == SiteKind::Leave || !passes) && self.follow(cue, &at) {
            true => Next::MARKER,
            false => Next::past_breakpoint(pose),
        }
    }

    /// Tells whether the debugger's breakpoint on the marker, if any, is to be hit.
    fn follow(&self, cue: Cue, &At { lane, pose, kind, .. }: &At) -> bool {
        match cue {
            Cue::Abandon => lane.pause(Pause::Abandon),
            Cue::Expose => self.prepare_stop(lane),
            Cue::Stop(halt) => self.stop(lane, *halt, pose.marker.address()),
            Cue::Pass if kind == SiteKind::Leave && pose.frame >= lane.outermost_frame() => {
                // It never returns, so that its variables stay in view.
                lane.item().status.set(ItemStatus::Done);
                lane.pause(Pause::ForOthers);
            }
            Cue::Pass => {
                lane.publish(true);
                self.pass_breakpoint_on_return(lane, pose.frame + size_of::<usize>());
                return false;
            }
        }
        true
    }

    /// Whether the user has called a function from the debugger, which is no step of the work-item's.
    fn is_debuggers_call(&self, lane: &Lane, pose: &Pose) -> bool {
        let mut frame = pose.frame;
        while frame < lane.outermost_frame() {
            // SAFETY: steppable functions keep frame pointers, and this is the frame of one.
            let [outer, return_address] = unsafe { *(frame as *const [usize; 2]) };
            if !self.setting.library.text.contains(&return_address) {
                return true;
            }
            frame = outer;
        }
        false
    }

    /// A debugger that steps over a call waits at its return address, for the lane in focus alone.
    fn pass_breakpoint_on_return(&self, lane: &Lane, slot: usize) {
        // SAFETY: the slot is on the lane's own stack, and holds the return address of a call in progress.
        let return_address = unsafe { &mut *(slot as *mut usize) };
        // SAFETY: it is tested to be in the library's code.
        let marker = self
            .setting
            .library
            .text
            .contains(return_address)
            .then(|| unsafe { Marker::at(*return_address) });
        if marker.flatten().is_some_and(Marker::has_breakpoint)
            && !self.direct(|director| director.is_focus(lane.id()))
        {
            *return_address += 1;
        }
    }

    fn prepare_stop(&self, lane: &Lane) {
        if !self.is_shown() {
            lane.pause(Pause::ToBeShown);
        }
        lane.publish(true);
        self.direct(|director| director.before_stop(self));
        if !self.is_settled.replace(true) {
            self.crew.borrow().settle(self.running.get());
        }
    }

    fn stop(&self, lane: &Lane, Halt { cause, breakpoints }: Halt, address: usize) {
        self.prepare_stop(lane);
        let Setting { steppable, library, launch, debugger, .. } = self.setting;
        let line = library.table.line(lane.pose().map_or(0, |pose| pose.marker.site()));
        debugger.stop(
            KernelStop { cause, launch: steppable.describe(launch), item: lane.id(), line },
            breakpoints,
            address as u64,
        );
    }
}

impl ItemRunner<AllChecks> for &Stage<'_> {
    fn start(&mut self, items: &[Item]) {
        for ((lane, item), record) in self.lanes.iter().zip(items).zip(&self.records) {
            // SAFETY: no lane runs, and the worker and the stage outlast the group.
            unsafe { lane.begin(self, item, record) };
        }
    }

    #[inline]
    fn resume(&mut self, item: &Item) -> Result<(), Aborted> {
        let index = item.index.get() as usize;
        let lane = &self.lanes[index];
        self.running.set(index);
        loop {
            if self.is_shown() {
                self.setting.debugger.record().running.store(index as u64, Relaxed);
                self.is_settled.set(false);
                lane.publish(true);
                self.crew.borrow().run(index)?;
                lane.publish(false);
            } else {
                lane.resume();
            }
            match lane.paused_for.get() {
                Pause::ForOthers | Pause::Primed => return Ok(()),
                Pause::ToBeShown => self.show()?,
                Pause::Abandon => {
                    self.is_abandoned.set(true);
                    return Err(Aborted(String::new()));
                }
            }
        }
    }
}

/// The stage and the lane that run on this thread.
#[inline]
fn current<'a>() -> Option<(&'a Stage<'a>, &'a Lane)> {
    // SAFETY: it is set only while `Lane::resume` runs a lane of a live stage.
    let stage = unsafe { CURRENT.get().cast::<Stage>().as_ref() }?;
    Some((stage, &stage.lanes[stage.running.get()]))
}

/// Lets `work` run another stage's lanes, even from within a lane.
pub fn nested<T>(work: impl FnOnce() -> T) -> T {
    let outer = current();
    let outcome = work();
    if let Some((stage, lane)) = outer {
        CURRENT.set(std::ptr::from_ref(stage).cast());
        lane.item().enter();
    }
    outcome
}

pub extern "C" fn on_probe(pose: &Pose) -> Next {
    let next = || match current() {
        Some((stage, lane)) if stage.coast(lane, pose) => Next::MARKER,
        Some((stage, _)) => stage.probe(pose),
        None => Next::past_breakpoint(pose),
    };
    // SAFETY: a kernel has called.
    unsafe { shielded(next) }
}

/// The kernel has returned to `clgdb_launch`, and so has lost the way back to the engine's frames.
pub extern "C" fn on_return() {
    match current() {
        Some((_, lane)) => lane.end(),
        // SAFETY: a kernel has called, and is over.
        None => unsafe { end_on_fiber::<AllChecks>() },
    }
}

/// The running work-item waits for others. One that the debugger has called a function in cannot.
pub fn on_pause(_: usize) {
    let Some((stage, lane)) = current() else { return };
    if let ItemStatus::Waiting(_) = lane.item().status.get() {
        lane.count_barrier();
    }
    lane.pause(Pause::ForOthers);
    if let Some(pose) = lane.pose().filter(|_| stage.is_shown()) {
        stage.pass_breakpoint_on_return(lane, pose.stack - size_of::<usize>());
    }
}

/// The running work-item is about to commit a fault. It stops where the check returns to the kernel.
pub fn on_fault(fault: &Fault, bug: Bug) {
    let Some((stage, lane)) = current() else { return };
    if stage.direct(|director| director.excuses(bug, stage.worker())) {
        return;
    }
    let pose = lane.pose().filter(|_| !stage.is_priming.get());
    let halt = stage.direct(|director| director.at_fault(fault, pose.map(|_| lane.id())));
    if let Some((halt, pose)) = halt.zip(pose) {
        // SAFETY: the function of the last probe has made a call, whose return address this is.
        stage.stop(lane, halt, unsafe { *((pose.stack - size_of::<usize>()) as *const usize) });
    }
}
