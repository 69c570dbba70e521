//! `cl watch` on the host's side: waits for each command that may write a watched element, and looks.

use clgdb_api::{Args, Word};
use clgdb_driver as driver;
use clgdb_model::control::{Directives, Event, Trigger};
use clgdb_model::stepping::{Change, WatchedElement};
use clgdb_objects::commands::access;
use clgdb_objects::commands::access::Use;
use clgdb_objects::{Call, Kernel, Phase, Process, Stage};

use super::Breakpoints;

pub fn stage(breakpoints: &'static Breakpoints) -> Stage {
    Stage::new(
        Phase::Stop,
        move |entry, config| {
            let is_watching =
                config.directives.as_ref().is_some_and(|directives| all(directives).next().is_some());
            is_watching && entry.name().starts_with("clEnqueue")
        },
        |call| follow(breakpoints, call),
    )
}

fn all(directives: &Directives) -> impl Iterator<Item = (u32, &WatchedElement)> {
    directives.breakpoints.iter().filter_map(|breakpoint| match &breakpoint.trigger {
        Trigger::Watch(element) => Some((breakpoint.number, element)),
        _ => None,
    })
}

fn may_write(used: &Use, element: &WatchedElement) -> bool {
    used.writes && used.object.root().id() == element.root
}

/// Whether a launch of `kernel` may change a watched element.
pub fn bears_on(process: &Process, directives: &Directives, kernel: Kernel) -> bool {
    let uses = || kernel.uses(&process.allocations);
    all(directives).any(|(_, element)| uses().iter().any(|used| may_write(used, element)))
}

fn unmapped(call: &Call) -> Option<Use> {
    let object = match *call.args() {
        Args::clEnqueueUnmapMemObject { memobj, .. } => call.memory(memobj),
        Args::clEnqueueSVMUnmap { svm_ptr, .. } => call.process.allocations.containing(svm_ptr.word()),
        _ => None,
    };
    Some(Use { object: object?, reads: false, writes: true })
}

fn follow(breakpoints: &Breakpoints, call: &mut Call) {
    let (Some(directives), Some(queue)) = (&call.config.directives, call.subject()) else { return };
    let uses: Vec<Use> = access::uses(call).into_iter().chain(unmapped(call)).collect();
    let watched = all(directives).filter(|(_, element)| uses.iter().any(|used| may_write(used, element)));
    let watched: Vec<_> = watched.collect();
    if watched.is_empty() {
        return;
    }
    let is_launch = call.entry().is_launch();
    if !call.may_wait() {
        let why =
            "a host command is not watched while a user event is unset, or in a callback: waiting could hang";
        return watched
            .iter()
            .filter(|_| !is_launch)
            .for_each(|(number, _)| breakpoints.give_notice(*number, why));
    }
    let look = |element: &WatchedElement| {
        driver::run(Args::clFinish { queue: queue.handle() }).ok()?;
        // SAFETY: a program that unmaps the buffer on another thread meanwhile races with its own command.
        unsafe { breakpoints.access.read(element.root, element.root_offset, element.ty.size()) }.ok()
    };
    let is_unmap = unmapped(call).is_some();
    let before = |(number, element): &(u32, &WatchedElement)| {
        let remembered =
            breakpoints.when_mapped.lock().extract_if(.., |(kept, _)| is_unmap && kept == number).last();
        remembered.map(|(_, bytes)| bytes).or_else(|| look(element))
    };
    let old: Vec<_> = watched.iter().map(before).collect();
    call.proceed();
    // The engine has stopped in the work-item itself.
    if !call.succeeds() || call.stand_in.is_some() {
        return;
    }
    for ((number, element), old) in watched.into_iter().zip(old) {
        let Some(old) = old else { continue };
        if call.entry().name().contains("Map") {
            breakpoints.when_mapped.lock().push((number, old));
        } else if let Some(new) = look(element).filter(|new| *new != old) {
            let change = Change { element: element.clone(), old, new };
            call.stop(Event::Changed { call: call.describe(), change }, vec![number]);
        }
    }
}
