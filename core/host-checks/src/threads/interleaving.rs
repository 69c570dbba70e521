//! Finds a thread that launches a kernel with another thread's argument in place of its own.

use clgdb_model::finding::{Finding, Kind};
use clgdb_objects::kinds::lost_arguments::LostArgument;
use clgdb_objects::{Kernel, Phase, Stage};

pub fn stage() -> Stage {
    Stage::new(
        Phase::Watch,
        |entry, _| entry.is_launch(),
        |call| {
            if let Some(kernel) = call.launched_kernel()
                && let Some(lost) = kernel.use_arguments(call.thread.id(), call.stack)
            {
                call.report_at(lost.own_launch.unwrap_or(call.stack), finding(kernel, &lost));
            }
        },
    )
}

#[cold]
fn finding(kernel: Kernel, lost: &LostArgument) -> Finding {
    let (own, (other, replacement)) = (lost.argument.setter, lost.replaced_by);
    let subject =
        format!("argument {} of {} ({})", kernel.argument_label(lost.index), kernel.id(), kernel.name());
    let message =
        format!("thread {own} set {subject}, but thread {other} replaced the value before this launch");
    let mut finding = Finding::new(Kind::ThreadSafety, message);
    finding.related.extend(lost.argument.set_by.map(|it| it.related(format!("thread {own} set it here"))));
    finding.related.push(replacement.related(format!("thread {other} replaced it here")));
    finding.help = Some(
        "hold one lock from the first clSetKernelArg to the launch, or give each thread its own cl_kernel"
            .into(),
    );
    finding
}
