//! Gives a new command its place in the order, and compares it with the commands that may run beside it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Word};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::footprint;
use clgdb_objects::commands::order::Wait;
use clgdb_objects::commands::witness::{self, Action};
use clgdb_objects::{Call, Memory, Stack};

use super::command::{self, Command, Storage, Touch};
use super::window::{Position, Set};
use super::{Commands, State, downloads, report, report_all};
use crate::host_pointer::tells_unseen;

/// The bytes are noted for this many launches of each kernel, and for the rest once one has had a rival.
const FIRST_LAUNCHES: u32 = 16;
const MOST_OPEN_MAPS: usize = 1024;

impl Commands {
    #[inline(never)]
    pub(super) fn follow(&'static self, call: &mut Call) {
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
        // Only the check of maps tells surely which objects are mapped.
        let is_open = |root: Memory| {
            root.is_mapped()
                || root.is_shared_with_host()
                || root.host_pointer().is_some()
                || !call.config.checks(Kind::Mapping)
        };
        let is_in_reach = downloads::is_map(call.entry()) && footprints.iter().all(|it| is_open(it.root));
        let (number, early_free, is_witnessed) = self.change(|state| {
            // OpenCL 1.1's barriers have no event, and so do not pass on which user events hold them.
            state.has_hidden_order |=
                call.entry().positions().new_event.is_none() && call.process.queues.any_unset_user_event();
            if command.kernel.is_none() {
                let mut touches = Touch::all_of(call, &footprints);
                let unmap = command::unmapped(call).map(|(object, pointer)| (object.id(), pointer));
                touches.extend(unmap.and_then(|key| state.open_maps.remove(&key)));
                _ = command.touches.set(touches);
            }
            state.learn_ends(state.window.overflow());
            let before = state.window.before(&position);
            let user_of = |allocation: &Memory| {
                let user = self.unfinished(state, before).find(|it| it.uses(allocation.id()))?;
                Some(report::early_free(*allocation, user, Some(queue.id())))
            };
            let early_free = freed.iter().find_map(user_of).filter(|_| !command.holdup.lasts());
            let is_judged = call.config.checks(Kind::CommandRace)
                && state.is_concurrent
                && (command.kernel.is_none() || call.config.may_use_engine());
            if is_judged {
                self.find_rivals(state, call, &command, before);
            }
            let is_witnessed = is_judged && self.ask_for_bytes(state, call, &command);
            let number = state.window.add(&position, before, command.clone());
            if call.is_non_blocking() && footprint::on_host(call).destination.is_some() {
                state.latest_download = number;
            }
            (number, early_free, is_witnessed)
        });
        if !witness::proceed(call) && command.touches.get().is_none() {
            let is_passed_over = !is_witnessed && call.config.settings.uses_engine();
            command.has_unknown_bytes.store(call.has_run_twin || is_passed_over, Relaxed);
            command.touches.get_or_init(Vec::new);
        }
        let succeeded = call.succeeds();
        // One bug gives one finding.
        if call.has_error_of(&[Kind::Mapping, Kind::ThreadSafety]) {
            self.change(|state| state.suspects.acquit(&command));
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
        if succeeded {
            self.update_watches(call, &command, is_in_reach);
        }
    }

    fn find_rivals(&self, state: &mut State, call: &Call, command: &Arc<Command>, before: Set) {
        let is_rival = |other: &&Arc<Command>| match command.touches.get() {
            Some(touches) if other.kernel.is_none() => other.clash(touches).is_some(),
            _ => call.config.may_use_engine() && other.shares_object_with(command),
        };
        let rivals: Vec<_> = self.unfinished(state, before).filter(is_rival).cloned().collect();
        for kernel in rivals.iter().flat_map(|rival| [rival.kernel, command.kernel]).flatten() {
            state.launches_to_watch.insert(kernel, u32::MAX);
        }
        state.suspects.add(command, rivals);
    }

    /// Tells whether it has asked for the bytes that a launch touches.
    fn ask_for_bytes(&'static self, state: &mut State, call: &mut Call, command: &Arc<Command>) -> bool {
        let Some(kernel) = command.kernel.filter(|_| self.can_judge(state)) else { return false };
        let left = state.launches_to_watch.entry(kernel).or_insert(FIRST_LAUNCHES);
        let is_wanted = *left > 0;
        if is_wanted {
            *left -= 1;
            let command = command.clone();
            witness::add(call, clgdb_model::finding::Kind::CommandRace, move |touches| {
                command.hear(touches);
                for (stack, finding) in self.change(|state| state.suspects.judge()) {
                    self.process.reporter.record_and_show(finding, stack);
                }
            });
        }
        is_wanted
    }
}

impl State {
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
