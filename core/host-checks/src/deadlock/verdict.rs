//! Tells the user about a wait that does not end, and stops or ends the program.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::time::Duration;

use clgdb_model::finding::{Finding, Kind, Related};
use clgdb_model::object::ObjectId;
use clgdb_model::text::{counted, joined};
use clgdb_objects::commands::order::Graph;
use clgdb_objects::stop::PreparedStop;
use clgdb_objects::{AtomicRef, Log, Stack, lasting};
use clgdb_sys::signals::{self, Signal};
use clgdb_sys::thread_states::ThreadState;
use clgdb_sys::{c_stdio, process};

use super::{Deadlocks, Waiter};

/// The way from a wait to a user event.
struct Chain {
    event: ObjectId,
    lines: Vec<String>,
    places: Vec<Related>,
}

fn at(stack: Option<Stack>) -> String {
    stack.and_then(Stack::location).map_or(String::new(), |location| format!(" at {location}"))
}

fn chain(graph: &Graph, waiter: &Waiter) -> Option<Chain> {
    let prerequisites = graph.prerequisites(&waiter.wait);
    let (steps, event) = prerequisites.chain()?;
    let mut lines =
        vec![format!("thread {} is in {}{}", waiter.thread, waiter.entry, at(Some(waiter.stack)))];
    let mut places = Vec::new();
    for step in steps {
        let (command, name) = (step.command, format!("{} in {}", step.command.entry, step.command.queue));
        lines.push(match command.event.filter(|_| step.by_event) {
            Some(event) => format!("  which waits for {event}, of {name}{}", at(Some(command.stack))),
            None => format!("  which waits for the earlier {name}{}", at(Some(command.stack))),
        });
        places.push(command.stack.related(format!("this {name} cannot start")));
    }
    let created = event.remembered().and_then(|event| event.created());
    lines.push(format!("  which waits for the user event {}, created{}", event.id, at(created)));
    places.extend(created.map(|stack| stack.related(format!("{} was created here", event.id))));
    Some(Chain { event: event.id, lines, places })
}

pub(super) fn deadlock(
    check: &Deadlocks,
    graph: &Graph,
    held: &[&Waiter],
    sleepers: &BTreeMap<u32, ThreadState>,
) {
    // The same program should name the same line in every run, whichever thread came first.
    let mut held = held.to_vec();
    held.sort_by_cached_key(|waiter| (waiter.stack.location(), waiter.thread));
    let chains: Vec<_> = held.iter().filter_map(|waiter| Some((*waiter, chain(graph, waiter)?))).collect();
    let Some(((first, own), others)) = chains.split_first() else { return };
    let mut lines: Vec<String> = chains.iter().flat_map(|(_, chain)| chain.lines.clone()).collect();
    let is_other = |(id, thread): &(&u32, &ThreadState)| {
        !check.driver_threads.has_thread(**id, thread)
            && !thread.name.starts_with("clgdb")
            && held.iter().all(|waiter| waiter.thread != **id)
    };
    if let count @ 1.. = sleepers.iter().filter(is_other).count() {
        lines.push(format!(
            "blocked at a join, a lock or a condition: {}",
            counted(count as u64, "other thread")
        ));
    }
    let message =
        format!("{} waits for the user event {}, which no thread can set any more", first.entry, own.event);
    let other_wait =
        |(waiter, _): &(&Waiter, Chain)| waiter.stack.related(format!("thread {} waits here", waiter.thread));
    let finding = Finding {
        call: Some(first.entry.name().into()),
        detail: Some(lines.join("\n")),
        related: own.places.iter().cloned().chain(others.iter().map(other_wait)).collect(),
        help: Some("call clSetUserEventStatus before the wait, or from a thread that is not blocked".into()),
        ..Finding::new(Kind::Deadlock, message)
    };
    let Some(reported) = check.process.reporter.record(finding, first.stack) else { return };
    if !check.process.config().has_debugger() {
        end_program(check);
    } else if let Some(stop) = check.process.reporter.prepare_stop(&reported, || first.stack) {
        stop_in(first.thread, stop);
    }
}

/// No finding: for all that clgdb knows, the program is right.
pub(super) fn long_wait(
    log: &Log,
    graph: &Graph,
    waiter: &Waiter,
    movers: &BTreeMap<u32, ThreadState>,
    signals: &[Signal],
) {
    const MOST_NAMED: usize = 4;
    let Some(chain) = chain(graph, waiter) else { return };
    let named = movers.iter().take(MOST_NAMED).map(|(id, thread)| format!("{id} ({})", thread.name));
    let hope = match movers.len() {
        0 if signals.is_empty() => "commands are still running".into(),
        0 => format!(
            "this is a deadlock unless the program's handler of {} ends it",
            joined(signals.iter().take(MOST_NAMED), " or ")
        ),
        count => {
            format!("{} might still set it, such as {}", counted(count as u64, "thread"), joined(named, ", "))
        }
    };
    let seconds = waiter.since.elapsed().as_secs();
    log.warn(&format!("{} has waited {seconds} s for the user event {}; {hope}", waiter.entry, chain.event));
    chain.lines.iter().for_each(|line| log.warn(&format!("  {line}")));
}

/// The program's exit handlers could wait for the same event, so they do not run.
fn end_program(check: &Deadlocks) {
    // SAFETY: every other thread is blocked.
    unsafe { c_stdio::flush_ignoring_lock() };
    check.process.log.warn("ending the program, which would wait for ever");
    (check.conclude)();
    process::exit_at_once(check.process.config().settings.error_exitcode.max(1));
}

/// Has the waiting thread itself call the debugger, so that the stop shows the user's frames.
fn stop_in(thread: u32, stop: PreparedStop) {
    /// A signal handler gets no data of its own.
    static UNDELIVERED: AtomicRef<PreparedStop> = AtomicRef::none();
    extern "C" fn deliver(_signal: c_int) {
        UNDELIVERED.take().inspect(|stop| stop.make());
    }
    UNDELIVERED.set(Some(lasting(stop)));
    let wait = || {
        (0..100)
            .take_while(|_| UNDELIVERED.get().is_some())
            .for_each(|_| std::thread::sleep(Duration::from_millis(20)))
    };
    // SAFETY: the handler only swaps a pointer and makes a prepared stop.
    unsafe { signals::interrupt(thread, deliver, wait) };
    // That thread may have the signal blocked.
    deliver(0);
}
