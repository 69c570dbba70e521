//! Finds commands that touch the same bytes with nothing to order them, and memory that the host uses or frees
//! before it has waited for a command.
//!
//! Without kernel checks, a program with one in-order queue has its commands followed only while a download is
//! unfinished, or once it has shared virtual memory. With them the cost hardly shows, and a second queue may yet come.

mod command;
mod downloads;
mod enqueue;
mod host_uses;
mod report;
mod suspects;
mod waits;
mod window;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Word};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::footprint;
use clgdb_objects::{Call, Config, Memory, Phase, Process, Queue, Stack, Stage, Typed, Weak};
use command::{Command, Touch};
use downloads::Downloads;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use suspects::Suspects;
use window::{Set, Window};

use crate::blindness::Blindness;

pub struct Commands {
    process: &'static Process,
    blindness: &'static Blindness,
    /// Whether every command must be followed now.
    is_following: AtomicBool,
    /// Whether a launch can matter although its bytes are unknown: by what it comes after, or by using SVM.
    needs_all_launches: AtomicBool,
    /// Whether a download's destination is being watched.
    has_downloads: AtomicBool,
    /// Whether the window may hold a download.
    may_have_download: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    window: Window<Arc<Command>>,
    suspects: Suspects,
    downloads: Downloads,
    /// The number in the window of the latest one that did not block.
    latest_download: u64,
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
        let (is_following, needs_all_launches, has_downloads, may_have_download, state) = Default::default();
        Commands {
            process,
            blindness,
            is_following,
            needs_all_launches,
            has_downloads,
            may_have_download,
            state,
        }
    }

    pub fn stages(&'static self) -> [Stage; 6] {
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
                let is_needed = || (is_following() && !self.is_idle_launch(call)) || self.is_download(call);
                if call.config.settings.uses_engine() || is_needed() {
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
        // These calls are frequent, and without kernel checks their speed counts.
        let values = Stage::new(
            Phase::Watch,
            |entry, config| {
                matches!(
                    entry,
                    clSetKernelArg | clEnqueueNDRangeKernel | clEnqueueFillBuffer | clEnqueueSVMMemFill
                ) && config.checks(Kind::CommandRace)
                    && config.settings.uses_engine()
            },
            move |call| self.check_copy(call),
        );
        [self.downloads_stage(), creations, values, commands, waits, uses_by_host.unless_plain()]
    }

    /// Whether the call returns before the host's memory is ready. A map matters only while it can be watched.
    fn is_download(&self, call: &Call) -> bool {
        call.is_non_blocking()
            && match call.entry() {
                entry if downloads::is_map(entry) => self.state.lock().downloads.has_room(call.stack),
                _ => footprint::on_host(call).destination.is_some(),
            }
    }

    /// Such a launch has no bytes to judge and orders nothing, so threads need not take the lock for it.
    fn is_idle_launch(&self, call: &Call) -> bool {
        call.entry() == Entry::clEnqueueNDRangeKernel
            && !call.config.may_use_engine()
            && !self.needs_all_launches.load(Relaxed)
    }

    /// No driver is called and nothing is reported under the lock.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let needs_all_launches = state.has_allocations || !state.window.is_empty();
        self.needs_all_launches.store(needs_all_launches, Relaxed);
        self.is_following.store(state.is_concurrent || needs_all_launches, Relaxed);
        self.may_have_download.store(state.window.reaches_back_to(state.latest_download), Relaxed);
        self.has_downloads.store(!state.downloads.is_empty(), Relaxed);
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
}

impl State {
    /// The program knows that these commands have ended.
    fn learn_ends(&mut self, ended: Set) {
        if !self.suspects.is_empty() || !self.downloads.is_empty() {
            for command in self.window.commands(ended) {
                self.suspects.note_end(command);
                self.downloads.note_end(command);
            }
        }
        self.window.remove(ended);
    }
}

fn report_all(call: &mut Call, findings: Vec<(Stack, Finding)>) {
    for (stack, finding) in findings {
        if stack == call.stack { call.report(finding) } else { call.report_at(stack, finding) }
    }
}
