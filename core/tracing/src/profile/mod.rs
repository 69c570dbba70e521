//! Times kernels and transfers by their events, and on request the host's costly calls.

mod queues;
mod table;
mod timeline;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Returns};
use clgdb_driver::{Owned, query};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_objects::commands::ledger::{Followed, Ledger};
use clgdb_objects::commands::{footprint, ledger};
use clgdb_objects::kinds::event::StandIn;
use clgdb_objects::stack::Stack;
use clgdb_objects::{Call, Phase, Process, Stage};
use opencl_sys as cl;
use parking_lot::Mutex;
use table::Table;
use timeline::Timeline;

/// Where the time was spent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Runner {
    Device,
    Engine,
    Host,
}

/// One command or call. Times are in nanoseconds, on the host's monotonic clock.
struct Span {
    name: &'static str,
    runner: Runner,
    track: Track,
    start: u64,
    duration: u64,
    bytes: u64,
    stack: Stack,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Track {
    Queue(ObjectId),
    Thread(u32),
}

struct Command {
    name: &'static str,
    bytes: u64,
    enqueued: u64,
    /// For a launch on the engine, the event of the first of the commands that stand for it.
    stand_in: Option<StandIn>,
    is_collected: AtomicBool,
}

#[derive(Default)]
struct Profile {
    table: Table,
    timeline: Timeline,
    /// What to add to the times of each device's clock. A queue's spans would overlap if it varied.
    offsets: BTreeMap<ObjectId, u64>,
    untimed: u64,
}

pub struct Profiler {
    process: &'static Process,
    commands: Ledger<Command>,
    profile: Mutex<Profile>,
}

fn now() -> u64 {
    clgdb_sys::clock::monotonic().as_nanos() as u64
}

fn does_work(entry: Entry) -> bool {
    entry.name().starts_with("clEnqueue")
        && !["Marker", "Barrier", "Wait"].iter().any(|it| entry.name().contains(it))
}

fn command_stage(profiler: &'static Profiler) -> Stage {
    Stage::new(
        Phase::Follow,
        move |entry, config| {
            config.settings.profile.is_on() && (does_work(entry) || ledger::may_reveal(entry))
        },
        move |call| {
            if does_work(call.entry()) {
                follow(profiler, call);
            }
            call.proceed();
            if (ledger::may_reveal(call.entry()) && !call.is_non_blocking()) || profiler.commands.is_crowded()
            {
                profiler.commands.sweep(|command| collect(profiler, command));
            }
        },
    )
}

fn follow(profiler: &Profiler, call: &mut Call) {
    let kernel = call.launched_kernel().map(|kernel| kernel.name());
    let bytes = match *call.args() {
        Args::clEnqueueNDRangeKernel { .. }
        | Args::clEnqueueTask { .. }
        | Args::clEnqueueNativeKernel { .. } => None,
        _ => call.word("size").or_else(|| footprint::in_objects(call).first().map(|it| it.bytes.size())),
    };
    let enqueued = now();
    let Some(event) = ledger::proceed_for_event(call) else { return };
    let stand_in = call.stand_in.as_deref().cloned();
    let (name, bytes) = (kernel.unwrap_or(call.entry().name()), bytes.unwrap_or(0) as u64);
    profiler.commands.add(
        call,
        event,
        Command { name, bytes, enqueued, stand_in, is_collected: AtomicBool::new(false) },
    );
}

fn collect(profiler: &Profiler, command: &Followed<Command>) {
    if command.is_collected.swap(true, Relaxed) {
        return;
    }
    let time = |event: &Owned, name| query::value::<u64>(query::profiling(event.handle()), name);
    let stand_in = command.stand_in.as_ref();
    let first = stand_in.map_or(&command.event, |stand_in| &stand_in.first);
    let last = stand_in.and_then(|stand_in| stand_in.ending.as_deref()).unwrap_or(&command.event);
    let [queued, start] =
        [cl::CL_PROFILING_COMMAND_QUEUED, cl::CL_PROFILING_COMMAND_START].map(|it| time(first, it));
    let end = time(last, cl::CL_PROFILING_COMMAND_END);
    let device = command.queue.remembered().and_then(|queue| Some(queue.device()?.id()));
    let mut profile = profiler.profile.lock();
    let (Some(queued), Some(start), Some(end)) = (queued, start, end) else { return profile.untimed += 1 };
    let own_offset = command.enqueued.wrapping_sub(queued);
    let offset = device.map_or(own_offset, |device| *profile.offsets.entry(device).or_insert(own_offset));
    drop(profile);
    add(
        profiler,
        Span {
            name: command.name,
            runner: if stand_in.is_some_and(|it| it.is_on_engine) { Runner::Engine } else { Runner::Device },
            track: Track::Queue(command.queue.id),
            start: start.wrapping_add(offset),
            duration: end.saturating_sub(start),
            bytes: command.bytes,
            stack: command.stack,
        },
    );
}

fn call_stage(profiler: &'static Profiler) -> Stage {
    Stage::new(
        Phase::Watch,
        move |entry, config| {
            use Entry::*;
            let creates = matches!(entry.returns(), Returns::New(kind) if kind != ObjectKind::Event);
            let builds = matches!(entry, clBuildProgram | clCompileProgram | clCreateKernelsInProgram);
            config.settings.profile_all && (creates || builds || entry == clFlush || ledger::can_wait(entry))
        },
        move |call| {
            let start = now();
            if call.succeeds() && !call.is_non_blocking() {
                let (name, track) = (call.entry().name(), Track::Thread(call.thread.id()));
                add(
                    profiler,
                    Span {
                        name,
                        runner: Runner::Host,
                        track,
                        start,
                        duration: now() - start,
                        bytes: 0,
                        stack: call.stack,
                    },
                );
            }
        },
    )
}

fn add(profiler: &Profiler, span: Span) {
    let file = profiler.process.config().settings.profile.file().filter(|file| file.is_json());
    let location = file.and_then(|_| span.stack.location());
    let mut profile = profiler.profile.lock();
    profile.table.add(&span);
    if let Some(file) = file {
        profile.timeline.add(profiler.process.log, file, &span, location);
    }
}

impl Profiler {
    pub fn new(process: &'static Process) -> Profiler {
        Profiler { process, commands: Ledger::default(), profile: Mutex::default() }
    }

    pub fn stages(&'static self) -> Vec<Stage> {
        [call_stage(self), command_stage(self)].into_iter().chain(queues::stages()).collect()
    }

    /// Writes the table and the rest of the timeline. It makes no call to a driver.
    pub fn conclude(&self) {
        let (settings, log) = (&self.process.config().settings, self.process.log);
        let mut profile = std::mem::take(&mut *self.profile.lock());
        if !settings.profile.is_on() {
            return;
        }
        let text = profile.table.render(profile.untimed + self.commands.count() as u64);
        match settings.profile.file() {
            Some(file) if file.is_json() => {
                profile.timeline.flush(log, file);
                log.write(&text);
            }
            Some(file) => log.write_to(Some(file), &text),
            None => log.write(&text),
        }
    }
}
