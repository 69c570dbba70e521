//! Tells the user about a wait that does not end, and stops or ends the program.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::panic::catch_unwind;
use std::time::Duration;

use clgdb_model::finding::{Finding, Kind, Related};
use clgdb_model::object::ObjectId;
use clgdb_model::text::{counted, joined};
use parking_lot::Mutex;

use super::tasks::Task;
use super::{Waiter, drivers, signals};
use crate::report::{self, Reported};
use crate::stack::Stack;
use crate::track::order::Graph;
use crate::{config, debugger, process};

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
            Some(event) => format!("  which waits for {event}, of {name}{}", at(command.stack)),
            None => format!("  which waits for the earlier {name}{}", at(command.stack)),
        });
        places.extend(command.stack.map(|stack| stack.related(format!("this {name} cannot start"))));
    }
    let created = event.record().and_then(|event| event.created());
    lines.push(format!("  which waits for the user event {}, created{}", event.id, at(created)));
    places.extend(created.map(|stack| stack.related(format!("{} was created here", event.id))));
    Some(Chain { event: event.id, lines, places })
}

pub(super) fn deadlock(graph: &Graph, held: &[&Waiter], sleepers: &BTreeMap<u32, Task>) {
    // The same program should name the same line in every run, whichever thread came first.
    let mut held = held.to_vec();
    held.sort_by_cached_key(|waiter| (waiter.stack.location(), waiter.thread));
    let chains: Vec<_> = held.iter().filter_map(|waiter| Some((*waiter, chain(graph, waiter)?))).collect();
    let Some(((first, own), others)) = chains.split_first() else { return };
    let mut lines: Vec<String> = chains.iter().flat_map(|(_, chain)| chain.lines.clone()).collect();
    let is_other = |(id, task): &(&u32, &Task)| {
        !drivers::has_thread(**id, task)
            && !task.name.starts_with("clgdb")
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
    match report::record(finding, first.stack) {
        Some(reported) if config::current().directives.is_some() => stop_in(first, reported),
        Some(_) => end_program(),
        None => {}
    }
}

/// No finding: for all that clgdb knows, the program is right.
pub(super) fn long_wait(graph: &Graph, waiter: &Waiter, movers: &BTreeMap<u32, Task>, signals: &[c_int]) {
    const MOST_NAMED: usize = 4;
    let Some(chain) = chain(graph, waiter) else { return };
    let named = movers.iter().take(MOST_NAMED).map(|(id, task)| format!("{id} ({})", task.name));
    let hope = match movers.len() {
        0 if signals.is_empty() => "commands are still running".into(),
        0 => format!(
            "this is a deadlock unless the program's handler of {} ends it",
            joined(signals.iter().take(MOST_NAMED).map(|signal| signals::name(*signal)), " or ")
        ),
        count => {
            format!("{} might still set it, such as {}", counted(count as u64, "thread"), joined(named, ", "))
        }
    };
    let seconds = waiter.since.elapsed().as_secs();
    report::warn(&format!(
        "{} has waited {seconds} s for the user event {}; {hope}",
        waiter.entry, chain.event
    ));
    chain.lines.iter().for_each(|line| report::warn(&format!("  {line}")));
}

/// The program's exit handlers could wait for the same event, so they do not run.
fn end_program() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        fn fflush_unlocked(stream: *mut libc::FILE) -> c_int;
    }
    // SAFETY: every other thread is blocked, so none uses the stream.
    unsafe { fflush_unlocked(stdout) };
    report::warn("ending the program, which would wait for ever");
    process::conclude();
    // SAFETY: it takes only a number.
    unsafe { libc::_exit(config::current().settings.error_exitcode.max(1).into()) }
}

/// Has the waiting thread itself call the debugger, so that the stop shows the user's frames. Debuggers
/// pass SIGCHLD on without a stop.
fn stop_in(waiter: &Waiter, reported: Reported) {
    static PARCEL: Mutex<Option<(Reported, Stack)>> = Mutex::new(None);
    extern "C" fn deliver(_signal: c_int) {
        let parcel = PARCEL.lock().take();
        let _ = catch_unwind(|| parcel.iter().for_each(|(it, stack)| debugger::on_finding_in(it, || *stack)));
    }
    *PARCEL.lock() = Some((reported, waiter.stack));
    // SAFETY: the handler matches the flags, and the old action is put back.
    unsafe {
        let (mut action, mut old): (libc::sigaction, _) = (std::mem::zeroed(), std::mem::zeroed());
        (action.sa_sigaction, action.sa_flags) = (deliver as *const () as usize, libc::SA_RESTART);
        libc::sigaction(libc::SIGCHLD, &action, &mut old);
        libc::syscall(libc::SYS_tgkill, libc::getpid(), waiter.thread, libc::SIGCHLD);
        for _ in (0..100).take_while(|_| PARCEL.lock().is_some()) {
            std::thread::sleep(Duration::from_millis(20));
        }
        libc::sigaction(libc::SIGCHLD, &old, std::ptr::null_mut());
    }
    // That thread may have the signal blocked.
    deliver(0);
}
