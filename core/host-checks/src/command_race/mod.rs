//! Finds commands that touch the same bytes with nothing to order them, and memory that the host uses or frees
//! before it has waited for a command.
//!
//! A program with one in-order queue has its commands followed only while a download is unfinished, or once it has
//! shared virtual memory.

mod command;
pub mod downloads;
mod report;
mod suspects;
mod window;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Word};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::footprint;
use clgdb_objects::commands::order::Wait;
use clgdb_objects::commands::witness::{self, Action};
use clgdb_objects::rectangle::Rectangle;
use clgdb_objects::{Call, Config, Memory, Phase, Process, Queue, Stack, Stage, Typed, Weak};
use command::{Command, Storage, Touch};
use opencl_sys as cl;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use suspects::Suspects;
use window::{Position, Set, Window};

use crate::blindness::Blindness;
use crate::host_pointer::tells_unseen;

/// The engine notes the bytes of this many launches of each kernel, and of the rest once one has had a rival.
const FIRST_LAUNCHES: u32 = 16;
const MOST_OPEN_MAPS: usize = 1024;

pub struct Commands {
    process: &'static Process,
    blindness: &'static Blindness,
    /// Whether every command must be followed now.
    is_following: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    window: Window<Arc<Command>>,
    suspects: Suspects,
    /// Until `is_concurrent`, the latest queue.
    only_queue: Option<Weak<Queue>>,
    /// Whether there has been an out-of-order queue, or two queues at once.
    is_concurrent: bool,
    has_allocations: bool,
    /// Whether the program can order commands in a way that is not followed.
    has_hidden_order: bool,
    /// By kernel, how many more launches the engine is to watch.
    launches_to_watch: FxHashMap<&'static str, u32>,
    /// What the unmap will write, by the mapped object and the pointer.
    open_maps: FxHashMap<(ObjectId, usize), Touch>,
}

fn is_on(config: &Config) -> bool {
    config.checks(Kind::CommandRace) || config.checks(Kind::UseAfterRelease)
}

/// Whether such a call makes something by which commands wait for each other, or for another API, unseen.
fn hides_order(entry: Entry) -> bool {
    let starts =
        ["clCreateSemaphore", "clCreateCommandBuffer", "clCreateEventFrom", "clSetCommandQueueProperty"];
    starts.iter().any(|start| entry.name().starts_with(start))
}

impl Commands {
    pub fn new(process: &'static Process, blindness: &'static Blindness) -> Commands {
        Commands { process, blindness, is_following: false.into(), state: Mutex::default() }
    }

    pub fn stages(&'static self) -> [Stage; 4] {
        use Entry::*;
        let is_following = || self.is_following.load(Relaxed);
        // Watched even when the checks are off, since they may be turned on later.
        let creations = Stage::new(
            Phase::Watch,
            |entry, _| {
                let name = entry.name();
                let allocates = entry == clSVMAlloc || name.ends_with("MemAllocINTEL");
                name.starts_with("clCreateCommandQueue") || allocates || hides_order(entry)
            },
            |call| self.note_creation(call),
        );
        let commands = Stage::new(
            Phase::Watch,
            |entry, config| entry.name().starts_with("clEnqueue") && is_on(config),
            move |call| {
                if is_following()
                    || (call.is_non_blocking() && footprint::on_host(call).destination.is_some())
                {
                    self.follow(call);
                }
            },
        );
        let waits = Stage::new(
            Phase::Watch,
            |entry, config| {
                let asks = matches!(entry, clGetEventInfo | clGetEventProfilingInfo | clSetUserEventStatus);
                (asks || matches!(entry, clFinish | clWaitForEvents | clReleaseCommandQueue)) && is_on(config)
            },
            move |call| {
                if is_following() {
                    self.learn(call);
                }
            },
        );
        let uses_by_host = Stage::new(
            Phase::Watch,
            |entry, config| {
                let copies = matches!(entry, clCreateBuffer | clCreateBufferWithProperties);
                (copies || matches!(entry, clSVMFree | clMemFreeINTEL | clMemBlockingFreeINTEL))
                    && is_on(config)
            },
            move |call| match *call.args() {
                _ if !is_following() => {}
                Args::clSVMFree { svm_pointer, .. } => self.check_free(call, svm_pointer.word()),
                Args::clMemFreeINTEL { ptr, .. } => self.check_free(call, ptr.word()),
                Args::clMemBlockingFreeINTEL { .. } => self.change(|state| state.learn_ends(Set::MAX)),
                _ => self.check_copy(call),
            },
        );
        [creations, commands, waits, uses_by_host.unless_plain()]
    }

    /// No driver is called and nothing is reported under the lock.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let is_needed = state.is_concurrent || state.has_allocations || !state.window.is_empty();
        self.is_following.store(is_needed, Relaxed);
        result
    }

    fn can_judge(&self, state: &State) -> bool {
        !state.has_hidden_order && !self.blindness.is_blind()
    }

    fn note_creation(&self, call: &mut Call) {
        if !call.succeeds() {
            return;
        }
        self.change(|state| match call.created.and_then(|created| created.cast::<Queue>()) {
            Some(queue) => {
                let other = state.only_queue.replace(queue.weak()).and_then(Weak::alive);
                state.is_concurrent |= !queue.is_in_order() || other.is_some_and(|it| !it.is_released());
            }
            None if hides_order(call.entry()) => state.has_hidden_order = true,
            None => state.has_allocations = true,
        });
    }

    /// The commands outside `ordered` that may not have ended. A memory object's destructor callback may have told
    /// the program that the object's commands have.
    fn unfinished<'a>(
        &self,
        state: &'a State,
        ordered: Set,
    ) -> impl Iterator<Item = &'a Arc<Command>> + use<'a> {
        let is_gone = |object: Weak<Memory>| object.alive().is_none_or(|object| object.is_released());
        let told = match () {
            () if !self.can_judge(state) => Set::MAX,
            () if !self.blindness.has_destructor_callbacks() => 0,
            () => state.window.up_to_any(|command| command.operands.iter().any(|it| is_gone(it.object))),
        };
        state.window.commands(!(ordered | told))
    }

    #[inline(never)]
    fn follow(&'static self, call: &mut Call) {
        let Some(queue) = call.queue() else { return };
        let (wait, footprints) = (Wait::of(call), footprint::in_objects(call));
        let position = Position {
            queue: queue.id(),
            follows_all: queue.is_in_order() || wait.waits_for_all(),
            is_barrier: wait.is_barrier(),
            waits_for: wait.events().collect(),
        };
        let command = Arc::new(Command::new(call, queue.id(), &footprints));
        let freed = freed_by(call);
        let (number, early_free) = self.change(|state| {
            // OpenCL 1.1's barriers have no event, and so do not pass on which user events hold them.
            state.has_hidden_order |=
                call.entry().positions().new_event.is_none() && call.process.queues.any_unset_user_event();
            if command.kernel.is_none() {
                let mut touches = Touch::all_of(call, &footprints);
                let unmap = command::unmapped(call).map(|(object, pointer)| (object.id(), pointer));
                touches.extend(unmap.and_then(|key| state.open_maps.remove(&key)));
                _ = command.touches.set(touches);
            }
            let before = state.window.before(&position);
            let user_of = |allocation: &Memory| {
                let user = self.unfinished(state, before).find(|it| it.uses(allocation.id()))?;
                Some(report::early_free(*allocation, user, Some(queue.id())))
            };
            let early_free = freed.iter().find_map(user_of).filter(|_| !command.holdup.lasts());
            if call.config.checks(Kind::CommandRace) {
                self.find_rivals(state, call, &command, before);
            }
            (state.window.add(&position, before, command.clone()), early_free)
        });
        let succeeded = call.succeeds();
        // If the engine has kept no witness, it will never tell of this launch.
        if call.witness.as_ref().is_none_or(|witness| Arc::strong_count(witness) == 1) {
            command.touches.get_or_init(Vec::new);
        }
        let findings = self.change(|state| match succeeded {
            true => state.accept(call, number, &command),
            false => {
                state.window.withdraw(number);
                state.suspects.acquit(&command);
                Vec::new()
            }
        });
        report_all(call, findings);
        if let Some(finding) = early_free.filter(|_| succeeded && call.config.checks(Kind::UseAfterRelease)) {
            call.report(finding);
        }
    }

    fn find_rivals(&'static self, state: &mut State, call: &mut Call, command: &Arc<Command>, before: Set) {
        if !state.is_concurrent || (command.kernel.is_some() && !call.config.may_use_engine()) {
            return;
        }
        let is_rival = |other: &&Arc<Command>| match command.touches.get() {
            Some(touches) if other.kernel.is_none() => other.clash(touches).is_some(),
            _ => call.config.may_use_engine() && other.shares_object_with(command),
        };
        let rivals: Vec<_> = self.unfinished(state, before).filter(is_rival).cloned().collect();
        for kernel in rivals.iter().flat_map(|rival| [rival.kernel, command.kernel]).flatten() {
            state.launches_to_watch.insert(kernel, u32::MAX);
        }
        state.suspects.add(command, rivals);
        let Some(kernel) = command.kernel.filter(|_| self.can_judge(state)) else { return };
        let left = state.launches_to_watch.entry(kernel).or_insert(FIRST_LAUNCHES);
        if *left > 0 {
            *left -= 1;
            let command = command.clone();
            witness::add(call, move |touches| {
                command.hear(touches);
                for (stack, finding) in self.change(|state| state.suspects.judge()) {
                    self.process.reporter.record_and_show(finding, stack);
                }
            });
        }
    }

    /// For a call by which the program learns, or says, that something has ended.
    #[inline(never)]
    fn learn(&self, call: &mut Call) {
        let (wait, subject) = (Wait::of(call), call.subject().map(|it| (it.id(), it.weak())));
        let latest = self.state.lock().window.latest();
        let succeeded = call.succeeds();
        match (*call.args(), subject) {
            // A wait that fails still tells that its commands are over.
            (Args::clWaitForEvents { .. }, _) => {
                wait.events().for_each(|it| self.learn_status(it, cl::CL_COMPLETE))
            }
            (Args::clFinish { .. }, Some((queue, _))) => self.learn_end_of(queue, latest),
            _ if !succeeded => {}
            // The specification promises only a flush, but many drivers wait.
            (Args::clReleaseCommandQueue { .. }, Some((id, queue))) => {
                if queue.alive().is_none_or(|queue| queue.is_released()) {
                    self.learn_end_of(id, latest);
                }
            }
            (Args::clGetEventInfo { param_name, param_value, .. }, Some((event, _))) => {
                let is_status = param_name as u32 == cl::CL_EVENT_COMMAND_EXECUTION_STATUS;
                if let Some(status) = is_status.then(|| param_value.cast().get()).flatten() {
                    self.learn_status(event, status);
                }
            }
            (Args::clGetEventProfilingInfo { .. }, Some((event, _))) => {
                self.learn_status(event, cl::CL_COMPLETE)
            }
            // It is for the driver to say which commands are cancelled, and so touch nothing.
            (Args::clSetUserEventStatus { execution_status, .. }, _) if (execution_status as i32) < 0 => {
                self.change(|state| {
                    state.suspects = Suspects::default();
                    state.learn_ends(Set::MAX);
                });
            }
            (Args::clSetUserEventStatus { .. }, _) => {
                report_all(call, self.change(|state| state.suspects.judge()))
            }
            _ => {}
        }
    }

    fn learn_end_of(&self, queue: ObjectId, latest: u64) {
        self.change(|state| state.learn_ends(state.window.up_to_end_of(queue, latest)));
    }

    /// The program is told the status of an event.
    pub fn learn_status(&self, event: ObjectId, status: i32) {
        if self.is_following.load(Relaxed) && status <= cl::CL_RUNNING {
            self.change(|state| {
                state.learn_ends(match status {
                    cl::CL_RUNNING => state.window.before_event(event),
                    _ => state.window.up_to_event(event),
                })
            });
        }
    }

    /// For the creation of a buffer, which may copy the program's memory.
    fn check_copy(&self, call: &mut Call) {
        let word = |name| call.word(name).unwrap_or(0);
        if word("flags") as u64 & cl::CL_MEM_COPY_HOST_PTR == 0 || !call.config.checks(Kind::CommandRace) {
            return;
        }
        let copy = [Touch::on_host(Action::Read, Rectangle::line(word("host_ptr"), word("size")))];
        let finding = self.change(|state| {
            let (download, clash) = self.unfinished(state, 0).find_map(|it| Some((it, it.clash(&copy)?)))?;
            Some(report::early_copy(call.entry().name(), download, &clash))
        });
        if let Some(finding) = finding.filter(|_| call.succeeds()) {
            call.report(finding);
        }
    }

    fn check_free(&self, call: &mut Call, pointer: usize) {
        let allocation = call.process.allocations.containing(pointer);
        let Some(allocation) = allocation.filter(|_| call.config.checks(Kind::UseAfterRelease)) else {
            return;
        };
        let users: Vec<_> = self.change(|state| {
            self.unfinished(state, 0).filter(|it| it.uses(allocation.id())).cloned().collect()
        });
        let Some(latest) = users.first() else { return };
        call.report(report::early_free(allocation, latest, None));
        // The driver may crash on the freed memory.
        if call.may_wait() {
            let is_used = |queue: &Queue| users.iter().any(|user| user.queue == queue.id());
            for queue in call.process.registry.all().filter(is_used) {
                _ = clgdb_driver::run(Args::clFinish { queue: queue.handle() });
            }
        }
    }
}

impl State {
    /// The program knows that these commands have ended.
    fn learn_ends(&mut self, ended: Set) {
        if !self.suspects.is_empty() {
            self.window.commands(ended).for_each(|command| self.suspects.note_end(command));
        }
        self.window.remove(ended);
    }

    /// For a command whose call has succeeded.
    fn accept(&mut self, call: &Call, number: u64, command: &Command) -> Vec<(Stack, Finding)> {
        let event = call.event.map(|event| event.id());
        _ = command.event.set(event);
        event.inspect(|event| self.window.set_event(number, *event));
        if let Some((key, touch)) =
            map_for_writing(call, command).filter(|_| self.open_maps.len() < MOST_OPEN_MAPS)
        {
            self.open_maps.insert(key, touch);
        }
        let frees_silently = matches!(*call.args(), Args::clEnqueueSVMFree { pfn_free_func: 0, .. });
        if call.is_blocking() || (tells_unseen(call.entry()) && !frees_silently) {
            self.learn_ends(self.window.up_to_number(number));
        }
        self.suspects.judge()
    }
}

fn map_for_writing(call: &Call, command: &Command) -> Option<((ObjectId, usize), Touch)> {
    let pointer = match *call.args() {
        Args::clEnqueueMapBuffer { .. } | Args::clEnqueueMapImage { .. } => call.result(),
        Args::clEnqueueSVMMap { svm_ptr, .. } => svm_ptr.word(),
        _ => return None,
    };
    let is_written = |touch: &&Touch| touch.action == Action::Write && touch.storage != Storage::Host;
    let touch = command.touches.get()?.iter().find(is_written)?;
    Some(((command.operands.first()?.object.id, pointer), touch.clone()))
}

/// The allocations that the driver is to free. A callback may do anything with them.
fn freed_by(call: &Call) -> Vec<Memory> {
    let Args::clEnqueueSVMFree { num_svm_pointers, svm_pointers, pfn_free_func: 0, .. } = *call.args() else {
        return Vec::new();
    };
    svm_pointers
        .items(num_svm_pointers)
        .filter_map(|start| call.process.allocations.containing(start))
        .collect()
}

fn report_all(call: &mut Call, findings: Vec<(Stack, Finding)>) {
    for (stack, finding) in findings {
        if stack == call.stack { call.report(finding) } else { call.report_at(stack, finding) }
    }
}
