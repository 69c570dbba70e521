//! Runs a group again beside the one that the user sees, and leaves no trace of it.

use std::sync::Arc;
use std::time::Instant;

use clgdb_runtime::findings::Findings;
use clgdb_runtime::panics::contained;
use clgdb_runtime::{Aborted, Launch, Region, Snapshot};

use super::{Pass, Session};
use crate::context::LaunchContext;
use crate::output::SilentHost;
use crate::scheduler;
use crate::scheduler::{Outcome, ProbeAction, ProbeHandler, ProbeHit, Scheduler};

pub struct SideRun<'s> {
    session: &'s Session<'s>,
    scheduler: &'s Scheduler<'s>,
    deadline: Instant,
}

/// Calls `work`, and then puts the launch's memory back. No work-item may run meanwhile, though one may be the caller.
pub fn with<T>(
    session: &Session,
    deadline: Instant,
    work: impl FnOnce(&SideRun) -> Result<T, Aborted>,
) -> Result<T, Aborted> {
    session.context.require_own_memory()?;
    // SAFETY: the memory is the launch's.
    let present = unsafe { Snapshot::take(session.checkpoints.borrow().memory()) };
    let present = present
        .map_err(|_| Aborted("the program has no memory left for a copy of the launch's buffers".into()))?;
    let (_mode, launch) = (session.context.steppable.kernel.enter_float_mode(), session.context.launch);
    // What has been written must not be learnt from groups that run a second time.
    let regions =
        launch.regions.iter().map(|region| Region { initialized: None, ..region.clone() }).collect();
    let launch = Launch { regions, arguments: launch.arguments.clone(), trial: None, ..*launch };
    let scheduler = Scheduler::new(LaunchContext { launch: &launch, ..session.context }, session.edits)?;
    let outcome =
        scheduler::nested(|| contained(|| work(&SideRun { session, scheduler: &scheduler, deadline })));
    // SAFETY: as above, and nothing else runs.
    unsafe { present.restore() };
    outcome
}

impl SideRun<'_> {
    pub fn is_overdue(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Gives the faults of `group`, and of some groups before it.
    pub fn run(&self, group: u64, handler: &mut dyn ProbeHandler) -> Result<Findings, Aborted> {
        let scheduler = self.scheduler;
        let mut pass = Pass::new(scheduler.context, self.session.restore(group)?.0)?.tentative();
        let mut timed = Timed { handler: None, deadline: self.deadline, probes: 0 };
        while pass.next_group() < group
            && pass.run_next(scheduler, &mut timed, &SilentHost)? == Outcome::Finished
        {}
        if pass.next_group() == group {
            pass.run_next(scheduler, &mut Timed { handler: Some(handler), ..timed }, &SilentHost)?;
        }
        match self.is_overdue() {
            false => Ok(pass.take_findings()),
            true => Err(Aborted("the rest of the group did not come to this line in time".into())),
        }
    }
}

/// Gives the group up at the deadline.
struct Timed<'a> {
    handler: Option<&'a mut dyn ProbeHandler>,
    deadline: Instant,
    probes: u16,
}

impl ProbeHandler for Timed<'_> {
    /// The groups on the way have come to their end before.
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        self.handler.is_none().then(Arc::default)
    }

    fn at_probe(&mut self, at: &ProbeHit) -> ProbeAction {
        self.probes = self.probes.wrapping_add(1);
        match &mut self.handler {
            _ if self.probes == 0 && Instant::now() >= self.deadline => ProbeAction::Abandon,
            Some(handler) => handler.at_probe(at),
            None => ProbeAction::Continue,
        }
    }
}
