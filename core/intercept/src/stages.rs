//! The features that subscribe to calls, in the order in which a call passes through them.

use clgdb_api::Entry;

use crate::call::Call;
use crate::config::Wishes;
use crate::{checks, debugger, disguise, entry, fail, history, launch, profile, track};

/// One feature's part in a call. It may look at the arguments, end the call, or let it
/// [proceed](Call::proceed) and then look at the outcome.
pub struct Stage {
    /// Asked once for each entry point, and again when the user's wishes change.
    pub watches: fn(Entry, &Wishes) -> bool,
    pub run: fn(&mut Call),
}

/// These come first, and see only the application's own calls, not the replayed commands of a command buffer.
const OUTER_STAGES: &[Stage] = &[debugger::CALL_BREAKPOINTS, fail::STAGE];

/// Outermost first: a stage sees the outcome that those after it gave.
const STAGES: &[Stage] = &[
    track::command_buffer::replay::QUEUE,
    launch::debugging::watches::STAGE,
    debugger::launches::STAGE,
    checks::handles::nested::STAGE,
    checks::handles::launch::STAGE,
    checks::handles::svm::STAGE,
    checks::arguments::STAGE,
    checks::api_error::LOCAL_MEMORY,
    checks::api_error::SVM_ALLOCATIONS,
    checks::leak::LAST_CONTEXT,
    disguise::QUERIES,
    disguise::images::DISABLED,
    disguise::images::EMBEDDED,
    entry::lookup::EXTENSION_ADDRESSES,
    profile::CALL_TIMES,
    profile::queues::CREATION,
    profile::queues::QUERIES,
    checks::threads::overlap::STAGE,
    checks::threads::interleaving::LAUNCHES,
    checks::deadlock::DRIVER_THREADS,
    checks::deadlock::STAGE,
    checks::acquire::HANDOVERS,
    checks::acquire::USES,
    checks::host_pointer::BLINDING,
    track::lifetime::RETAINS,
    track::lifetime::RELEASES,
    track::lifetime::CALLBACKS,
    track::lifetime::REFERENCE_QUERIES,
    checks::overrun::buffers::CREATION,
    checks::overrun::buffers::QUERIES,
    checks::overrun::VERDICTS,
    track::command_buffer::RECORDING,
    track::creation::ONE_OBJECT,
    track::creation::MANY_OBJECTS,
    disguise::forced::STAGE,
    disguise::source::STAGE,
    track::svm::FREE,
    track::building::STAGE,
    track::binaries::EXPORTS,
    track::kernel::ARGUMENTS,
    track::commands::ENQUEUES,
    // These ask for events of their own, which the stages above would take for the application's.
    checks::host_pointer::STAGE,
    checks::threads::unfinished::STAGE,
    checks::mapping::PROBES,
    checks::mapping::USES,
    checks::mapping::TRANSFERS,
    checks::mapping::MAPS,
    profile::COMMAND_TIMES,
    track::commands::WAITS,
    track::contents::STAGE,
    track::command_buffer::replay::QUERIES,
    track::command_buffer::replay::STAGE,
    launch::event::QUERIES,
    launch::STAGE,
    checks::overrun::LAUNCHES,
    checks::overrun::copies::STAGE,
];

/// The stages that an entry point's calls pass through.
pub struct Route {
    pub stages: Box<[fn(&mut Call)]>,
    /// Whether [`run_plain`] does the same.
    pub is_plain: bool,
    outer_stages: usize,
}

impl Route {
    /// The stages for a command that is replayed from a command buffer.
    pub fn for_replay(&self) -> &[fn(&mut Call)] {
        &self.stages[self.outer_stages..]
    }
}

pub fn watching(entry: Entry, wishes: &Wishes) -> Route {
    let among = |stages: &'static [Stage]| stages.iter().filter(|stage| (stage.watches)(entry, wishes));
    let stages: Box<[_]> = among(OUTER_STAGES).chain(among(STAGES)).map(|stage| stage.run).collect();
    let is_plain = stages.len() == 1 && history::is_frequent(entry);
    Route { stages, is_plain, outer_stages: among(OUTER_STAGES).count() }
}

/// The one stage that a frequent entry point always has, without the cost of an indirect call.
#[inline(always)]
pub fn run_plain(entry: Entry, call: &mut Call) {
    match entry {
        Entry::clCreateBuffer => track::creation::create(call),
        Entry::clRetainMemObject => track::lifetime::retain(call),
        Entry::clReleaseMemObject | Entry::clReleaseEvent => track::lifetime::release(call),
        Entry::clSetKernelArg => (track::kernel::ARGUMENTS.run)(call),
        _ => {}
    }
}
