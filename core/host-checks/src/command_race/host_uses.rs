//! Checks the calls that copy or free memory at once, and so come after no command.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Args;
use clgdb_model::finding::Kind;
use clgdb_model::rectangle::Rectangle;
use clgdb_objects::commands::witness::Action;
use clgdb_objects::{Call, Queue};
use opencl_sys as cl;

use super::command::Touch;
use super::{Commands, report};

impl Commands {
    /// For a call that may copy the program's memory.
    pub(super) fn check_copy(&self, call: &mut Call) {
        if !self.may_have_download.load(Relaxed) || !call.config.checks(Kind::CommandRace) {
            return;
        }
        let copy: Vec<_> = copied_by(call).map(|bytes| Touch::on_host(Action::Read, bytes)).collect();
        let finding = self.change(|state| {
            let mut started = self.unfinished(state, 0).filter(|it| !it.holdup.lasts());
            let (download, clash) = started.find_map(|it| Some((it, it.clash(&copy)?)))?;
            // The watchpoints may see this copy too, in a C++ binding's inlined code.
            let is_new = !download.is_reported.swap(true, Relaxed);
            is_new.then(|| report::early_copy(call.entry().name(), download, &clash))
        });
        if let Some(finding) = finding {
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

/// The program's memory that a call reads before it returns.
fn copied_by(call: &Call) -> impl Iterator<Item = Rectangle> {
    let word = |name| call.word(name).unwrap_or(0);
    let sizes = word("work_dim").min(3) * size_of::<usize>();
    let is_copied = word("flags") as u64 & cl::CL_MEM_COPY_HOST_PTR != 0;
    let parts = [
        ("host_ptr", if is_copied { word("size") } else { 0 }),
        ("arg_value", word("arg_size")),
        ("pattern", word("pattern_size")),
        ("global_work_offset", sizes),
        ("global_work_size", sizes),
        ("local_work_size", sizes),
    ];
    let parts = parts.map(|(pointer, size)| (word(pointer), size)).into_iter();
    parts.filter(|(start, size)| *start != 0 && *size > 0).map(|(start, size)| Rectangle::line(start, size))
}
