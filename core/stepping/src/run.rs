//! Runs a stepped launch from its first group to its last, and goes back when the user asks.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use clgdb_files::inject::panic_at;
use clgdb_model::stepping::{Destination, ItemFilter};
use clgdb_runtime::panics::contained;
use clgdb_runtime::{Aborted, Host, Item, Launch};
use clgdb_sys::thread;

use crate::checkpoints::Checkpoints;
use crate::context::{Debugger, LaunchContext, SteppableKernel};
use crate::live::LiveHandler;
use crate::navigation::{self, PendingStop};
use crate::output::Output;
use crate::scheduler::{Edits, Outcome, Scheduler};
use crate::session::{Causes, PROGRESS_TIME, Pass, Session};
use crate::{group_values, scheduler};

/// How a launch has ended for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Unwatched,
    /// The user has stepped past the kernel's last line, and waits for a stop.
    SteppedOff,
    /// Its memory is as it was at the start, and the user wants it to run again.
    Restart(Destination),
}

/// Runs a launch to its end, with all the stops that the debugger asks for. It never panics.
///
/// # Safety
/// As for [`Kernel::run`](clgdb_runtime::Kernel::run). Only one launch may be stepped at a time.
pub unsafe fn run(
    kernel: &SteppableKernel,
    launch: &Launch,
    host: &dyn Host,
    debugger: &dyn Debugger,
) -> Result<Ending, Aborted> {
    let _mode = kernel.kernel.enter_float_mode();
    let context = LaunchContext {
        steppable: kernel,
        library: &kernel.library,
        kernel: kernel.function,
        launch,
        debugger,
    };
    contained(|| run_session(context, host))
}

fn run_session(context: LaunchContext, host: &dyn Host) -> Result<Ending, Aborted> {
    panic_at("engine-start");
    let debugger = context.debugger;
    debugger.record().thread.store(thread::id().into(), Relaxed);
    let (edits, output) = (Edits::default(), Output::new(host));
    let pass = Pass::new(context, debugger.first_item().map_or(0, |item| context.group_of(item)))?;
    let memory =
        scheduler::global_memory(&pass.run).filter(|_| context.require_own_memory().is_ok()).collect();
    let only_read = pass.regions_only_read();
    // SAFETY: the caller of `run` vouches for the memory.
    let checkpoints = unsafe { Checkpoints::new(memory) }.into();
    let session = Session { context, edits: &edits, checkpoints, causes: Causes::default(), output: &output };
    let scheduler = Scheduler::new(context, &edits)?;
    let mut live = LiveHandler::new(&session);
    let outcome =
        group_values::offering(&session, || contained(|| session.run_groups(pass, &scheduler, &mut live)));
    for edited in edits.in_global_memory() {
        if let Some(region) = only_read.iter().find(|region| region.holds(&edited)) {
            // SAFETY: the bytes are the launch's, and no work-item runs any more.
            let bytes = unsafe { std::slice::from_raw_parts(edited.start as *const u8, edited.len()) };
            debugger.keep_edit(region, (edited.start - region.address) as u64, bytes);
        }
    }
    let keeps_thread =
        debugger.directives().is_some_and(|directives| directives.stepping.keep_stepped_thread);
    scheduler.end_threads(live.stepped_off.filter(|_| keeps_thread));
    Item::forget_current();
    let ending = if live.stepped_off.is_some() { Ending::SteppedOff } else { Ending::Unwatched };
    outcome.map(|()| live.restart.map_or(ending, Ending::Restart))
}

impl<'a> Session<'a> {
    fn run_groups(
        &self,
        mut pass: Pass<'a>,
        scheduler: &Scheduler,
        live: &mut LiveHandler,
    ) -> Result<(), Aborted> {
        pass.worker.publish_variables();
        let (mut last_report, mut has_begun, debugger) = (Instant::now(), false, self.context.debugger);
        let first_group = pass.next_group();
        if let Some(destination) = debugger.destination() {
            self.checkpoints.borrow_mut().offer(first_group, self.output.printed.get(), true);
            drop(pass);
            pass = self.head_for(navigation::stop_on(destination, self, scheduler)?, scheduler, live)?;
        }
        let outcome = loop {
            live.listen(None);
            if pass.groups.is_empty() {
                break Ok(());
            }
            let (group, stops) = (pass.next_group(), live.remaining_stops());
            let next_stop = stops.map(|stops| {
                stops.iter().filter_map(|items| self.group_with(*items)).filter(|at| *at >= group).min()
            });
            let is_first = !std::mem::replace(&mut has_begun, true);
            if !is_first && next_stop == Some(None) && !debugger.wants_more_groups() {
                break Ok(());
            }
            let quiet_until = next_stop.map_or(group, |next| next.unwrap_or(pass.groups.end));
            // A launch that begins in the middle needs a checkpoint there.
            let is_expected = is_first || live.expects(|items| self.group_with(items) == Some(group));
            let began = Instant::now();
            match self.advance(&mut pass, scheduler, live, quiet_until, is_expected) {
                Ok(Outcome::Finished) => {}
                Ok(Outcome::Abandoned) if live.restart.is_some() => {
                    return self.restore(first_group).map(drop);
                }
                Ok(Outcome::Abandoned) => {
                    let request = live.move_request.take().expect("nothing else gives a live group up");
                    pass = self.head_for(request.plan(self, scheduler)?, scheduler, live)?;
                    last_report = Instant::now();
                }
                Err(aborted) => break Err(aborted),
            }
            if live.take_has_stopped() {
                debugger.note_stop(began.elapsed());
                (last_report, pass.pace) = (Instant::now(), Default::default());
            } else if last_report.elapsed() > PROGRESS_TIME {
                last_report = Instant::now();
                self.output.progress(pass.next_group(), pass.run.group_count());
            }
        };
        pass.finish(self.output);
        outcome
    }

    fn group_with(&self, items: ItemFilter) -> Option<u64> {
        match items {
            _ if items.outside(&self.context.launch.range).is_some() => None,
            ItemFilter::Item(id) => Some(self.context.group_of(id)),
            ItemFilter::Group(id) => Some(self.context.group_index(id)),
            ItemFilter::First | ItemFilter::All => None,
        }
    }

    /// Gives the pass that leads to this stop.
    fn head_for(
        &self,
        pending: PendingStop,
        scheduler: &Scheduler,
        live: &mut LiveHandler,
    ) -> Result<Pass<'a>, Aborted> {
        let pass = self.rewind(scheduler, self.context.group_of(pending.item))?;
        pass.worker.publish_variables();
        live.expect_stop(pending);
        Ok(pass)
    }
}
