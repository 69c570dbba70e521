//! Keeps the debugger from stopping at a fault that only follows from one that is yet to be found.
//!
//! With a barrier missing, the first work-item reads unwritten memory before the second one races with it.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use clgdb_model::object::ObjectKind;
use clgdb_runtime::Worker;
use clgdb_runtime::findings::Bug;
use rustc_hash::FxHashMap;

use super::{Session, SideRun, side_run};
use crate::scheduler::{ProbeAction, ProbeHandler, ProbeHit};

/// If the group takes longer to finish, the fault stands.
const PATIENCE: Duration = Duration::from_secs(3);

/// For each bug, whether it follows from another fault. A bug comes again whenever its group is run again.
#[derive(Default)]
pub struct Causes(RefCell<FxHashMap<Bug, bool>>);

impl Session<'_> {
    /// Whether the group at hand will have the fault that explains `bug`, once it has run to its end.
    pub fn has_other_cause(&self, bug: Bug, worker: &Worker) -> bool {
        let look_ahead = |side_run: &SideRun| side_run.run(worker.group_index.get(), &mut NeverStop);
        let find_out = || {
            side_run::with(self, Instant::now() + PATIENCE, look_ahead)
                .is_ok_and(|all| all.explain(&bug, &worker.run.areas))
        };
        // A launch may be given SVM that it never uses, and that the host has mapped meanwhile.
        let has_svm = worker.run.launch.regions.iter().any(|it| it.object.kind == ObjectKind::Svm);
        !has_svm
            && bug.may_follow_from_another(worker.run.kernel, &worker.run.areas)
            && *self.causes.0.borrow_mut().entry(bug).or_insert_with(find_out)
    }
}

struct NeverStop;

impl ProbeHandler for NeverStop {
    fn at_probe(&mut self, _: &ProbeHit) -> ProbeAction {
        ProbeAction::Continue
    }
}
