//! Runs a group again beside the one that the user sees, and leaves no trace of it.

use std::sync::Arc;
use std::time::Instant;

use clgdb_runtime::findings::Findings;
use clgdb_runtime::panics::contained;
use clgdb_runtime::{Aborted, Fault, Host, Launch, Region, Snapshot};

use super::Setting;
use super::director::{At, Cue, Director};
use super::session::{Pass, Session};
use super::stage::{self, Outcome, Stage};

pub struct Aside<'s> {
    session: &'s Session<'s>,
    stage: &'s Stage<'s>,
    deadline: Instant,
}

/// No work-item of the launch may run meanwhile, though one may be the caller.
pub fn with<T>(
    session: &Session,
    deadline: Instant,
    work: impl FnOnce(&Aside) -> Result<T, Aborted>,
) -> Result<T, Aborted> {
    session.setting.require_own_memory()?;
    // SAFETY: the memory is the launch's.
    let present = unsafe { Snapshot::take(session.checkpoints.borrow().memory()) };
    let present = present
        .map_err(|_| Aborted("the program has no memory left for a copy of the launch's buffers".into()))?;
    let (_mode, launch) = (session.setting.steppable.kernel.enter_float_mode(), session.setting.launch);
    // What has been written must not be learnt from groups that run a second time.
    let regions =
        launch.regions.iter().map(|region| Region { initialized: None, ..region.clone() }).collect();
    let launch = Launch { regions, arguments: launch.arguments.clone(), ..*launch };
    let stage = Stage::new(Setting { launch: &launch, ..session.setting }, session.edits)?;
    let outcome = stage::nested(|| contained(|| work(&Aside { session, stage: &stage, deadline })));
    // SAFETY: as above, and nothing else runs.
    unsafe { present.restore() };
    outcome
}

impl Aside<'_> {
    /// Gives the faults of `group`, and of some groups before it.
    pub fn run(&self, group: u64, director: &mut dyn Director) -> Result<Findings, Aborted> {
        let stage = self.stage;
        let mut pass = Pass::new(stage.setting, self.session.restore(group)?.0)?.tentative();
        let mut timed = Timed { director: None, deadline: self.deadline, probes: 0 };
        while pass.next_group() < group && pass.run_next(stage, &mut timed, &Nowhere)? == Outcome::Finished {}
        if pass.next_group() == group {
            pass.run_next(stage, &mut Timed { director: Some(director), ..timed }, &Nowhere)?;
        }
        match Instant::now() < self.deadline {
            true => Ok(pass.take_findings()),
            false => Err(Aborted("the rest of the group did not come to this line in time".into())),
        }
    }
}

/// Gives the group up at the deadline.
struct Timed<'a> {
    director: Option<&'a mut dyn Director>,
    deadline: Instant,
    probes: u16,
}

impl Director for Timed<'_> {
    /// The groups on the way have come to their end before.
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        self.director.is_none().then(Arc::default)
    }

    fn at_probe(&mut self, at: &At) -> Cue {
        self.probes = self.probes.wrapping_add(1);
        match &mut self.director {
            _ if self.probes == 0 && Instant::now() >= self.deadline => Cue::Abandon,
            Some(director) => director.at_probe(at),
            None => Cue::Pass,
        }
    }
}

struct Nowhere;

impl Host for Nowhere {
    fn fault(&self, _: Fault) {}
    fn print(&self, _: &[u8]) {}
    fn progress(&self, _: u64, _: u64) {}
}
