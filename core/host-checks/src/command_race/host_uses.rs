//! Checks the calls that copy or free memory at once, and so come after no command.

use clgdb_api::Args;
use clgdb_model::finding::Kind;
use clgdb_objects::commands::witness::Action;
use clgdb_objects::rectangle::Rectangle;
use clgdb_objects::{Call, Queue};
use opencl_sys as cl;

use super::command::Touch;
use super::{Commands, report};

impl Commands {
    /// For the creation of a buffer, which may copy the program's memory.
    pub(super) fn check_copy(&self, call: &mut Call) {
        let word = |name| call.word(name).unwrap_or(0);
        if word("flags") as u64 & cl::CL_MEM_COPY_HOST_PTR == 0 || !call.config.checks(Kind::CommandRace) {
            return;
        }
        let copy = [Touch::on_host(Action::Read, Rectangle::line(word("host_ptr"), word("size")))];
        let finding = self.change(|state| {
            let (download, clash) = self.unfinished(state, 0).find_map(|it| Some((it, it.clash(&copy)?)))?;
            Some(report::early_copy(call.entry().name(), download, &clash))
        });
        if let Some(finding) = finding.filter(|_| call.succeeds()) {
            call.report(finding);
        }
    }

    pub(super) fn check_free(&self, call: &mut Call, pointer: usize) {
        let allocation = call.process.allocations.containing(pointer);
        let Some(allocation) = allocation.filter(|_| call.config.checks(Kind::UseAfterRelease)) else {
            return;
        };
        let users: Vec<_> = self.change(|state| {
            self.unfinished(state, 0).filter(|it| it.uses(allocation.id())).cloned().collect()
        });
        let Some(latest) = users.first() else { return };
        call.report(report::early_free(allocation, latest, None));
        // The driver may crash on the freed memory.
        if call.may_wait() {
            let is_used = |queue: &Queue| users.iter().any(|user| user.queue == queue.id());
            for queue in call.process.registry.all().filter(is_used) {
                _ = clgdb_driver::run(Args::clFinish { queue: queue.handle() });
            }
        }
    }
}
