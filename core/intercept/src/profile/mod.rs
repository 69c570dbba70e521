//! Times kernels and transfers by their events, and on request the host's costly calls.

pub mod queues;
mod table;
mod timeline;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clgdb_api::{Args, Entry, Returns};
use clgdb_model::object::{ObjectId, ObjectKind};
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::call::Call;
use crate::driver::{Owned, query};
use crate::launch::event::StandIn;
use crate::registry::Object;
use crate::stack::Stack;
use crate::stages::Stage;
use crate::track::completion::{self, Followed, Ledger};
use crate::track::{commands, footprint};
use crate::{config, report};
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

static COMMANDS: Ledger<Command> = Ledger::new();
static PROFILE: LazyLock<Mutex<Profile>> = LazyLock::new(Mutex::default);

fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn does_work(entry: Entry) -> bool {
    entry.name().starts_with("clEnqueue")
        && !["Marker", "Barrier", "Wait"].iter().any(|it| entry.name().contains(it))
}

pub const COMMAND_TIMES: Stage = Stage {
    watches: |entry, wishes| {
        wishes.settings.profile.is_on() && (does_work(entry) || completion::may_reveal(entry))
    },
    run: |call| {
        if does_work(call.entry()) {
            follow(call);
        }
        call.proceed();
        if (completion::may_reveal(call.entry()) && !completion::is_non_blocking(call))
            || COMMANDS.is_crowded()
        {
            COMMANDS.sweep(collect);
        }
    },
};

fn follow(call: &mut Call) {
    let kernel = commands::launched_kernel(call).and_then(Object::kernel).map(|it| it.name.text.as_str());
    let bytes = match *call.args {
        Args::clEnqueueNDRangeKernel { .. }
        | Args::clEnqueueTask { .. }
        | Args::clEnqueueNativeKernel { .. } => None,
        _ => call.word("size").or_else(|| footprint::in_objects(call).first().map(|it| it.bytes.size())),
    };
    let enqueued = now();
    let Some(event) = completion::proceed_for_event(call) else { return };
    let stand_in = call.stand_in.as_deref().cloned();
    let (name, bytes) = (kernel.unwrap_or(call.entry().name()), bytes.unwrap_or(0) as u64);
    COMMANDS.add(
        call,
        event,
        Command { name, bytes, enqueued, stand_in, is_collected: AtomicBool::new(false) },
    );
}

fn collect(command: &Followed<Command>) {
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
    let device = command.queue.record().and_then(|queue| Some(queue.queue()?.device?.id()));
    let mut profile = PROFILE.lock();
    let (Some(queued), Some(start), Some(end)) = (queued, start, end) else { return profile.untimed += 1 };
    let own_offset = command.enqueued.wrapping_sub(queued);
    let offset = device.map_or(own_offset, |device| *profile.offsets.entry(device).or_insert(own_offset));
    drop(profile);
    add(Span {
        name: command.name,
        runner: if stand_in.is_some_and(|it| it.is_on_engine) { Runner::Engine } else { Runner::Device },
        track: Track::Queue(command.queue.id),
        start: start.wrapping_add(offset),
        duration: end.saturating_sub(start),
        bytes: command.bytes,
        stack: command.stack,
    });
}

pub const CALL_TIMES: Stage = Stage {
    watches: |entry, wishes| {
        use Entry::*;
        let creates = matches!(entry.returns(), Returns::New(kind) if kind != ObjectKind::Event);
        let builds = matches!(entry, clBuildProgram | clCompileProgram | clCreateKernelsInProgram);
        wishes.settings.profile_all && (creates || builds || entry == clFlush || completion::can_wait(entry))
    },
    run: |call| {
        let start = now();
        if call.succeeds() && !completion::is_non_blocking(call) {
            let (name, track) = (call.entry().name(), Track::Thread(call.thread.id()));
            add(Span {
                name,
                runner: Runner::Host,
                track,
                start,
                duration: now() - start,
                bytes: 0,
                stack: call.stack,
            });
        }
    },
};

fn add(span: Span) {
    let file = config::current().settings.profile.file().filter(|file| file.is_json());
    let location = file.and_then(|_| span.stack.location());
    let mut profile = PROFILE.lock();
    profile.table.add(&span);
    if let Some(file) = file {
        profile.timeline.add(file, &span, location);
    }
}

/// Writes the table and the rest of the timeline. It makes no call to a driver.
pub fn conclude() {
    let settings = &config::current().settings;
    let mut profile = std::mem::take(&mut *PROFILE.lock());
    if !settings.profile.is_on() {
        return;
    }
    let text = profile.table.render(profile.untimed + COMMANDS.count() as u64);
    match settings.profile.file() {
        Some(file) if file.is_json() => {
            profile.timeline.flush(file);
            report::log(&text);
        }
        Some(file) => report::write_to(Some(file), &text),
        None => report::log(&text),
    }
}
